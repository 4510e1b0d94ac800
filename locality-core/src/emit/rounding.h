/* Where there is no C library, Rust supplies most of libm but not these. What does not fit
   gives the least integer, as on x86. */
#ifdef __has_include
#if !__has_include(<math.h>)
#define LC_TO_INTEGER(name, integer, least, real, rounded) \
    LC_INLINE integer name(real x) { return x = rounded(x), x >= (real)least && x < -(real)least ? (integer)x : least; }
LC_TO_INTEGER(lrint, int32_t, INT32_MIN, double, __builtin_rint)
LC_TO_INTEGER(lrintf, int32_t, INT32_MIN, float, __builtin_rintf)
LC_TO_INTEGER(llrint, int64_t, INT64_MIN, double, __builtin_rint)
LC_TO_INTEGER(llrintf, int64_t, INT64_MIN, float, __builtin_rintf)
LC_TO_INTEGER(lround, int32_t, INT32_MIN, double, __builtin_round)
LC_TO_INTEGER(lroundf, int32_t, INT32_MIN, float, __builtin_roundf)
LC_TO_INTEGER(llround, int64_t, INT64_MIN, double, __builtin_round)
LC_TO_INTEGER(llroundf, int64_t, INT64_MIN, float, __builtin_roundf)
#endif
#endif
