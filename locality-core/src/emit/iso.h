/* ISO C11 for what other versions take from the extensions of gcc and clang. */
#include <stddef.h>
#include <stdint.h>

#if defined _MSC_VER && !defined __clang__
#pragma fp_contract(off)
#elif defined __clang__ || !defined __GNUC__
#pragma STDC FP_CONTRACT OFF
#endif

#define LC_ATTRIBUTES(...)
#define LC_INLINE static inline
#define LC_EXTREME static inline
#define LC_UNLIKELY(condition) (condition)
#define LC_INDEPENDENT
#define LC_UNROLLED
#define LC_FEW
#define LC_STAY_SCALAR (void)0

#ifdef __clang__
static volatile float lc_zero_f32;
static volatile double lc_zero_f64;
#else
#define lc_zero_f32 0.0f
#define lc_zero_f64 0.0
#endif

#define lc_prefetch(address, for_write) ((void)0)
#define lc_inf() (1e300 * 1e300)
#define lc_inff() ((float)lc_inf())

void *memset(void *to, int value, size_t bytes);
double fabs(double x), sqrt(double x), rint(double x);

/* A double is wide enough that rounding its root again gives the root of the float. */
LC_INLINE void *lc_memset(void *to, int value, size_t bytes) { return memset(to, value, bytes); }
LC_INLINE double lc_fabs(double x) { return fabs(x); }
LC_INLINE double lc_sqrt(double x) { return sqrt(x); }
LC_INLINE double lc_rint(double x) { return rint(x); }
LC_INLINE float lc_fabsf(float x) { return (float)fabs(x); }
LC_INLINE float lc_sqrtf(float x) { return (float)sqrt(x); }
LC_INLINE float lc_rintf(float x) { return (float)rint(x); }

LC_INLINE int lc_popcountll(uint64_t x) {
    x -= x >> 1 & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + (x >> 2 & 0x3333333333333333u);
    return (int)(((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56);
}

LC_INLINE int lc_clzll(uint64_t x) {
    for (int shift = 1; shift < 64; shift *= 2) x |= x >> shift;
    return lc_popcountll(~x);
}

LC_INLINE uint64_t lc_bswap64(uint64_t x) {
    uint64_t swapped = 0;
    for (int shift = 0; shift < 64; shift += 8) swapped = swapped << 8 | (x >> shift & 0xff);
    return swapped;
}

LC_INLINE int lc_ctzll(uint64_t x) { return lc_popcountll(~x & (x - 1)); }
LC_INLINE int lc_ffsll(int64_t x) { return x ? lc_ctzll((uint64_t)x) + 1 : 0; }
LC_INLINE int lc_parityll(uint64_t x) { return lc_popcountll(x) & 1; }
LC_INLINE int lc_popcount(uint32_t x) { return lc_popcountll(x); }
LC_INLINE int lc_clz(uint32_t x) { return lc_clzll(x) - 32; }
LC_INLINE int lc_ctz(uint32_t x) { return lc_ctzll(x); }
LC_INLINE int lc_ffs(int32_t x) { return lc_ffsll(x); }
LC_INLINE int lc_parity(uint32_t x) { return lc_parityll(x); }
LC_INLINE uint32_t lc_bswap32(uint32_t x) { return (uint32_t)(lc_bswap64(x) >> 32); }
LC_INLINE uint16_t lc_bswap16(uint16_t x) { return (uint16_t)(lc_bswap64(x) >> 48); }

/* One part of (a + bi)(c + di), where the plain formula gave two NaNs. C's Annex G then recovers an
   infinity: an infinite factor keeps only its direction, and a NaN beside it counts as zero. */
#define LC_IS_INFINITE(x) (lc_fabs(x) == lc_inf())
#define LC_DIRECTION(x) (LC_IS_INFINITE(x) ? (x > 0 ? 1 : -1) : 0)
#define LC_NUMBER(x) (x == x ? x : 0)
#define LC_COMPLEX_PRODUCT(name, real)                                                                     \
    LC_INLINE real name(real a, real b, real c, real d, int is_imaginary) {                                \
        int first = LC_IS_INFINITE(a) || LC_IS_INFINITE(b), second = LC_IS_INFINITE(c) || LC_IS_INFINITE(d); \
        int overflows = LC_IS_INFINITE(a * c) || LC_IS_INFINITE(b * d) || LC_IS_INFINITE(a * d) || LC_IS_INFINITE(b * c); \
        real scale = first || second || overflows ? (real)lc_inf() : 1;                                    \
        if (first) a = (real)LC_DIRECTION(a), b = (real)LC_DIRECTION(b);                                   \
        if (second) c = (real)LC_DIRECTION(c), d = (real)LC_DIRECTION(d);                                  \
        if (scale != 1) a = LC_NUMBER(a), b = LC_NUMBER(b), c = LC_NUMBER(c), d = LC_NUMBER(d);            \
        return scale * (is_imaginary ? a * d + b * c : a * c - b * d);                                     \
    }
LC_COMPLEX_PRODUCT(lc_cmul, double)
LC_COMPLEX_PRODUCT(lc_cmulf, float)
