#pragma once
#pragma GCC system_header
#if __has_include_next(<math.h>)
#include_next <math.h>
#else
typedef float float_t;
typedef double double_t;
#define __lc_unary(name) double name(double); float name##f(float);
#define __lc_binary(name) double name(double, double); float name##f(float, float);
__lc_unary(acos) __lc_unary(asin) __lc_unary(atan) __lc_unary(cos) __lc_unary(sin)
__lc_unary(tan) __lc_unary(acosh) __lc_unary(asinh) __lc_unary(atanh) __lc_unary(cosh)
__lc_unary(sinh) __lc_unary(tanh) __lc_unary(exp) __lc_unary(exp2) __lc_unary(expm1)
__lc_unary(log) __lc_unary(log2) __lc_unary(log10) __lc_unary(log1p) __lc_unary(logb)
__lc_unary(sqrt) __lc_unary(cbrt) __lc_unary(fabs) __lc_unary(erf) __lc_unary(erfc)
__lc_unary(tgamma) __lc_unary(lgamma) __lc_unary(ceil) __lc_unary(floor) __lc_unary(trunc)
__lc_unary(round) __lc_unary(rint) __lc_unary(nearbyint)
__lc_binary(atan2) __lc_binary(pow) __lc_binary(hypot) __lc_binary(fmod) __lc_binary(remainder)
__lc_binary(copysign) __lc_binary(nextafter) __lc_binary(fdim) __lc_binary(fmax) __lc_binary(fmin)
double fma(double, double, double), ldexp(double, int), scalbn(double, int), frexp(double, int *), modf(double, double *);
float fmaf(float, float, float), ldexpf(float, int), scalbnf(float, int), frexpf(float, int *), modff(float, float *);
int ilogb(double), ilogbf(float);
long lrint(double), lrintf(float), lround(double), lroundf(float);
long long llrint(double), llrintf(float), llround(double), llroundf(float);
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#endif

/* The compiler's own tests, in place of each library's unions, assembly and `long double` arms. */
#ifndef __GLIBC__
#undef isnan
#define isnan(x) __builtin_isnan(x)
#undef isinf
#define isinf(x) __builtin_isinf(x)
#undef isfinite
#define isfinite(x) __builtin_isfinite(x)
#undef isnormal
#define isnormal(x) __builtin_isnormal(x)
#undef signbit
#define signbit(x) __builtin_signbit(x)
#undef isless
#define isless(x, y) __builtin_isless(x, y)
#undef islessequal
#define islessequal(x, y) __builtin_islessequal(x, y)
#undef isgreater
#define isgreater(x, y) __builtin_isgreater(x, y)
#undef isgreaterequal
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#undef islessgreater
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#undef isunordered
#define isunordered(x, y) __builtin_isunordered(x, y)
#undef fpclassify
#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#undef NAN
#define NAN __builtin_nanf("")
#undef INFINITY
#define INFINITY __builtin_inff()
#undef HUGE_VAL
#define HUGE_VAL __builtin_huge_val()
#undef HUGE_VALF
#define HUGE_VALF __builtin_huge_valf()
#ifndef M_PI
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#endif
#endif
