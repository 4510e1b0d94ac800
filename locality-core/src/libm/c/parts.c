/* The math functions are written once over `real`, which float.c or double.c defines. FUSED says whether the
   target has a fused multiply-add and the variant allows it.

   They become vector code, so they keep to a form. There is no loop, and each function has one `return`. `?:`
   chooses between values that are both worked out. `if` has no `else`, and is for rare arguments: vector code
   skips it until some lane needs it. A product that must be exact is so whether or not it is fused with a sum. */

static const real INFINITE = __builtin_inff(), NOT_A_NUMBER = __builtin_nanf("");

static inline word bits_of(real x) {
    union { real number; word bits; } both = {x};
    return both.bits;
}

static inline real from_bits(word bits) {
    union { word bits; real number; } both = {bits};
    return both.number;
}

/* Both give `b` if either is NaN. */
static inline real lesser(real a, real b) { return a < b ? a : b; }
static inline real greater(real a, real b) { return a > b ? a : b; }

/* `x`, negated if the top bit of `sign` is set. */
static inline real flipped(real x, word sign) { return from_bits(bits_of(x) ^ (sign & (word)1 << (WIDTH - 1))); }

/* The leading bits of `x`. */
static inline real leading(real x, int bits) { return from_bits(bits_of(x) & ~(word)0 << (FRACTION + 1 - bits)); }

/* The product of two of these is exact. */
static inline real head(real x) { return leading(x, (FRACTION + 1) / 2); }

static inline real two_to(int exponent) { return from_bits((word)(BIAS + exponent) << FRACTION); }

/* A whole number, and the same plus an offset in the low bits of a word. */
typedef struct { real value; word bits; } whole;

static inline whole nearest(real x, int offset) {
    real rounder = 1.5f * WHOLE + offset, sum = x + rounder;
    return (whole){sum - rounder, bits_of(sum)};
}

/* A number that is more precise than a `real`. */
typedef struct { real high, low; } pair;

/* `a` must be the larger. */
static inline pair exact_sum(real a, real b) {
    real sum = a + b;
    return (pair){sum, (a - sum) + b};
}

static inline _Bool is_positive_normal(real x) { return x >= LEAST_NORMAL && x <= GREATEST; }

/* (1 + fraction) * 2^exponent, where the first factor lies between the roots of 1/2 and 2. */
typedef struct { real fraction, exponent; } factors;

static inline factors normal_factors(real x, real offset) {
    word moved = bits_of(x) + (bits_of(1) - bits_of(ROOT_HALF));
    real near_one = from_bits((moved & (((word)1 << FRACTION) - 1)) + bits_of(ROOT_HALF));
    return (factors){near_one - 1, from_bits(moved >> FRACTION | bits_of(WHOLE)) - offset};
}

/* Where `x` has no finite logarithm, the exponent is what its logarithm is. */
static inline factors factorised(real x) {
    real offset = WHOLE + BIAS;
    if (!is_positive_normal(x)) {
        _Bool is_subnormal = x > 0 && x < LEAST_NORMAL;
        real special = x == 0 ? INFINITE : x < 0 ? NOT_A_NUMBER : -x;
        offset = is_subnormal ? offset + FRACTION : special;
        x *= WHOLE;
    }
    return normal_factors(x, offset);
}
