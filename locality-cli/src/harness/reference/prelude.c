/* What the generated gather and scatter loops share. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef union { void *p; size_t n; int64_t i; uint64_t u; float f; double d; } lc_word;

/* The contiguous copy of one buffer, and the runs [first, end) of it to move. */
typedef struct { void *data; const int64_t (*runs)[2]; size_t count; } lc_stage;

/* While measuring, each access notes the length that it needs, and stays inside what is there. */
typedef struct { int64_t *needs; int *undefined; unsigned char *stored; } lc_ruler;

static inline int lc_reach(lc_ruler ruler, int param, int64_t index, int64_t length)
{
    if (!ruler.needs)
        return 1;
    if (index < 0)
        *ruler.undefined = 1;
    if (index >= ruler.needs[param])
        ruler.needs[param] = index + 1;
    return index >= 0 && index < length;
}

/* The same for a store. With a flag for each element in `stored`, a second store to one is undefined. */
static inline void lc_reach_once(lc_ruler ruler, int param, int64_t index, int64_t length)
{
    if (lc_reach(ruler, param, index, length) && ruler.stored) {
        *ruler.undefined |= ruler.stored[index];
        ruler.stored[index] = 1;
    }
}

/* The same for a buffer that has no view. */
static inline void lc_reach_runs(lc_ruler ruler, int param, const lc_stage *stage)
{
    if (stage->count) {
        lc_reach(ruler, param, stage->runs[0][0], 0);
        lc_reach(ruler, param, stage->runs[stage->count - 1][1] - 1, 0);
    }
}

static inline int64_t lc_floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* Whether indices can be split into such blocks. A pitch that is parameter `param` needs a block. */
static inline int lc_is_block(lc_ruler ruler, int param, int64_t block)
{
    if (ruler.needs && block <= 0)
        *ruler.undefined = 1;
    if (ruler.needs && param >= 0 && block > ruler.needs[param])
        ruler.needs[param] = block;
    return block > 0;
}

/* Half to even, saturating, with NaN as 0. Adding 1.5 * 2^p drops the fraction in plain SSE2. */
#define LC_ROUND(name, type, shifter)                                \
    static inline type name(type value, type least, type most)       \
    {                                                                \
        value = value == value ? value : 0;                          \
        value = value > least ? value : least;                       \
        value = value < most ? value : most;                         \
        return (value + shifter) - shifter;                          \
    }
LC_ROUND(lc_round_float, float, 0x1.8p23f)
LC_ROUND(lc_round_double, double, 0x1.8p52)


/* A complex scale is the plain formula, which C's own product is not for infinities. */
#define LC_TIMES(type)                                                                \
    static inline type _Complex lc_times_##type(type _Complex a, type _Complex b)     \
    {                                                                                 \
        type _Complex product;                                                        \
        __real__ product = __real__ a * __real__ b - __imag__ a * __imag__ b;         \
        __imag__ product = __real__ a * __imag__ b + __imag__ a * __real__ b;         \
        return product;                                                               \
    }
LC_TIMES(float)
LC_TIMES(double)
