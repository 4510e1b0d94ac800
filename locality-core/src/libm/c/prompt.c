/* What `math: fast` takes for a function that is never called on vectors, where the target fuses. A recurrence
   waits for each result, so these have the shortest chains of operations: a table instead of a division, and a
   branch instead of a clamp. They are not widened, and leave rare arguments to the usual functions. */

/* e^r * 2^(n / 64), with n in the low bits of a word. */
static inline real prompt_scaled(real r, word n) {
    real scale = from_bits(bits_of(roots_of_two[n & 63]) + (n >> 6 << FRACTION));
    return fused(scale * r, near_exp_slope(r), scale);
}

static inline real lc_prompt_exp(real x) {
    whole n = nearest(x * (64 * LOG2_E), 0);
    real result = prompt_scaled(fused(n.value, LN2_LOW / -64, fused(n.value, LN2_HIGH / -64, x)), n.bits);
    if (!(magnitude(x) < (BIAS - 8) * LN2)) result = lc_exp(x);
    return result;
}

static inline real lc_prompt_exp2(real x) {
    real rounder = 1.5f * WHOLE / 64, sum = x + rounder;
    real result = prompt_scaled((x - (sum - rounder)) * LN2, bits_of(sum));
    if (!(magnitude(x) < BIAS - 8)) result = lc_exp2(x);
    return result;
}

/* (1 + rest) * 2^(high + low), where `rest` is small and `high` is exact. */
typedef struct { real rest, high, low; } tabled;

static inline tabled tabled_factors(real x) {
    word moved = bits_of(x) + (bits_of(1) - bits_of(ROOT_HALF)), row = moved >> (FRACTION - 5) & 31;
    real near_one = from_bits((moved & (((word)1 << FRACTION) - 1)) + bits_of(ROOT_HALF));
    real exponent = (int)(moved >> FRACTION) - BIAS;
    return (tabled){fused(near_one, reciprocals[row], -1), exponent + log2_highs[row], log2_lows[row]};
}

static inline real lc_prompt_log(real x) {
    tabled parts = tabled_factors(x);
    real r = parts.rest, result = fused(r * r, log1p_tail(r), fused(parts.high, LN2, parts.low * LN2 + r));
    if (!is_positive_normal(x)) result = lc_log(x);
    return result;
}

static inline real lc_prompt_log2(real x) {
    tabled parts = tabled_factors(x);
    real r = parts.rest, result = fused(r * r * LOG2_E, log1p_tail(r), parts.high + fused(r, LOG2_E, parts.low));
    if (!is_positive_normal(x)) result = lc_log2(x);
    return result;
}

/* The logarithm is precise enough for exponents up to 8. */
static inline real lc_prompt_pow(real x, real y) {
    tabled parts = tabled_factors(x);
    real r = parts.rest, linear = fused(r, LOG2_E, parts.low), low = fused(r * r * LOG2_E, log1p_tail(r), linear);
    whole n = nearest(y * (SINGLE ? fused(r, LOG2_E, parts.high + parts.low) : parts.high + low), BIAS);
    real rest = fused(y, low, fused(y, parts.high, -n.value)), scale = from_bits(n.bits << FRACTION);
    real result = fused(scale * rest, exp2_tail(rest), scale);
    if (!(is_positive_normal(x) && magnitude(n.value) < BIAS - 8 && magnitude(y) <= 8)) result = lc_pow(x, y);
    return result;
}

/* As `fused_sine`. The last part of the angle is too small to matter in its square. */
static inline real prompt_sine(real x, int more) {
    whole n = nearest(more ? x * (QUARTERS_PER_RADIAN / 2) + 0.5f : x * (QUARTERS_PER_RADIAN / 2), 0);
    real halves = more ? n.value - 0.5f : n.value, sign = flipped(1, n.bits << (WIDTH - 1));
    real rough = fused(halves, -2 * FUSED_QUARTER_2, fused(halves, -2 * FUSED_QUARTER_1, x)), z = rough * rough;
    real r = sign * fused(halves, -2 * FUSED_QUARTER_3, rough), result = fused(r * z, wide_sin_tail(z), r);
    if (!(x != 0 && magnitude(x) <= NEAR_FUSED_ANGLE && magnitude(result) <= 1)) result = more ? lc_cos(x) : lc_sin(x);
    return result;
}

static inline real lc_prompt_sin(real x) { return prompt_sine(x, 0); }

static inline real lc_prompt_cos(real x) { return prompt_sine(x, 1); }
