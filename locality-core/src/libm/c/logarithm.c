/* Logarithms, powers and roots. With s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2 s is f - s f. */

/* f - log(1 + f) */
static inline real log_shortfall(real f) {
    real s = f / (2 + f), z = s * s;
    return s * (f - z * log_tail(z));
}

static inline real natural_log(factors x, real correction) {
    return x.exponent * LN2_HIGH + (x.fraction - (log_shortfall(x.fraction) - correction));
}

static inline real lc_log(real x) {
    factors parts = factorised(x);
    real rough = parts.exponent * LN2 + (parts.fraction - log_shortfall(parts.fraction));
    real precise = natural_log(parts, parts.exponent * LN2_LOW);
    return FUSED ? rough : precise;
}

static inline real lc_log1p(real x) {
    /* What the sum loses is so little that a rough reciprocal will do. */
    real sum = 1 + x, lost = (x - (sum - 1)) * from_bits(2 * bits_of(1) - bits_of(lesser(WHOLE, sum)));
    factors parts = normal_factors(sum, WHOLE + BIAS);
    real result = flipped(magnitude(natural_log(parts, parts.exponent * LN2_LOW + lost)), bits_of(x));
    if (!is_positive_normal(sum)) result = factorised(sum).exponent;
    return result;
}

/* log(1 + f) times a constant, which is given whole and as its head and tail. */
static inline pair log_times(real f, real factor, real factor_head, real factor_tail) {
    real top = head(f);
    return (pair){top * factor_head, top * factor_tail + ((f - top) - log_shortfall(f)) * factor};
}

static inline real lc_log2(real x) {
    factors parts = factorised(x);
    pair precise = log_times(parts.fraction, LOG2_E, LOG2_E_HEAD, LOG2_E_TAIL);
    real rough = (parts.fraction - log_shortfall(parts.fraction)) * LOG2_E;
    return parts.exponent + (FUSED ? rough : precise.high + precise.low);
}

static inline real lc_log10(real x) {
    factors parts = factorised(x);
    pair rest = log_times(parts.fraction, LOG10_E, LOG10_E_HEAD, LOG10_E_TAIL);
    real low = parts.exponent * LOG10_2_LOW, rough = low + (parts.fraction - log_shortfall(parts.fraction)) * LOG10_E;
    return parts.exponent * LOG10_2_HIGH + (FUSED ? rough : rest.high + (rest.low + low));
}

/* a + b with a head as its high part. */
static inline pair headed_sum(real a, real b) {
    real top = head(a + b);
    return (pair){top, (a - top) + b};
}

/* log2(x), with a head as its high part: POW_SCALE * s * (3 + s^2 + ...). */
static inline pair precise_log2(factors x) {
    real f = x.fraction, inverse = 1 / (2 + f), rough = f * inverse, s_high = head(rough), f_high = head(f);
    real s_low = (((f - (s_high + s_high)) - s_high * f_high) - s_high * (f - f_high)) * inverse;
    real s = s_high + s_low, z_high = s_high * s_high, z_low = s_low * (s + s_high), z = z_high + z_low;
    real tail = z_low + z * z * pow_tail(z), series_high = head((3 + z_high) + tail);
    real series_low = ((3 - series_high) + z_high) + tail;
    pair product = headed_sum(s_high * series_high, s_low * series_high + series_low * s);
    real high = product.high * POW_SCALE_HEAD, low = product.high * POW_SCALE_TAIL + product.low * POW_SCALE;
    real top = head(x.exponent + (high + low));
    return (pair){top, ((x.exponent - top) + high) + low};
}

static inline _Bool is_whole(real a) { return a >= WHOLE || (a + WHOLE) - WHOLE == a; }

static inline real any_power(real x, real y) {
    real a = magnitude(x), y_high = head(y), limit = BIAS + FRACTION + 8;
    pair logarithm = precise_log2(factorised(a));
    real high = y_high * logarithm.high, low = (y - y_high) * logarithm.high + y * logarithm.low;
    _Bool is_in_range = magnitude(high) < limit;
    if (!is_in_range) {
        high = lesser(limit, greater(-limit, y * logarithm.high));
        low = 0;
    }
    whole n = nearest(high + low, 2 * BIAS);
    pair rest = headed_sum(high - n.value, low);
    real result = scaled(precise_small_expm1((pair){rest.high * LN2_HEAD, rest.high * LN2_TAIL + rest.low * LN2}), n);
    if (!(is_in_range && x > 0)) {
        _Bool is_integer = is_whole(magnitude(y)), is_half_whole = is_whole(magnitude(y) * 0.5f);
        real signed_result = flipped(result, bits_of(x));
        result = is_integer && !is_half_whole ? signed_result : result;
        result = x < 0 && a <= GREATEST && !is_integer ? NOT_A_NUMBER : result;
        result = y == 0 || x == 1 || (a == 1 && magnitude(y) == INFINITE) ? 1 : result;
    }
    return result;
}

/* A power, which is right if it lies fewer than BIAS - 2 doublings from 1. */
typedef struct { real value, doublings; } unbounded;

/* x^y from the two parts of log2(x), which `estimate` is near. */
static inline unbounded power_by_logarithm(real y, pair logarithm, real estimate) {
    whole n = nearest(y * estimate, 0);
    real r = fused(y, logarithm.high, -n.value) + y * logarithm.low;
    return (unbounded){from_bits(bits_of(1 + r * exp2_tail(r)) + (n.bits << FRACTION)), magnitude(n.value)};
}

/* Only the first term of the logarithm is kept in two parts, which is precise enough for exponents up to 128.
   Bases of zero and below are common, so they are not left for rare. What follows from `y` alone mostly leaves the loop. */
static inline real fused_power(real x, real y) {
    real a = magnitude(x), steepness = magnitude(y), rounded = steepness + WHOLE;
    factors parts = normal_factors(a, WHOLE + BIAS);
    real f = parts.fraction, inverse = 1 / (2 + f), s = f * inverse, z = s * s;
    real s_low = fused(-s, f, f - 2 * s) * (inverse * TWICE_LOG2_E);
    real high = fused(s, TWICE_LOG2_E, parts.exponent), lost = fused(s, TWICE_LOG2_E, parts.exponent - high);
    real tail = s * (TWICE_LOG2_E_LOW + z * log2_tail(z)), low = (lost + tail) + (s_low + s_low * z);
    unbounded found = power_by_logarithm(y, (pair){high, low}, high + tail);
    _Bool is_integer = rounded - WHOLE == steepness, vanishes = a == 0 && y > 0, is_normal = is_positive_normal(a);
    real least = is_integer ? -INFINITE : 0, parity = is_integer ? rounded : 0;
    real result = flipped(vanishes ? 0 : found.value, bits_of(x) & bits_of(parity) << (WIDTH - 1));
    result = x < least ? NOT_A_NUMBER : result;
    if (!(((is_normal && found.doublings < BIAS - 2) || vanishes) && steepness <= 128)) result = any_power(x, y);
    return result;
}

static inline real lc_pow(real x, real y) { return FUSED ? fused_power(x, y) : any_power(x, y); }

/* What `math: fast` makes of `pow` with a constant base, whose logarithm the compiler works out. */
static inline real fused_power_of_constant(real x, real y) {
    pair logarithm = precise_log2(normal_factors(x, WHOLE + BIAS));
    unbounded found = power_by_logarithm(y, logarithm, logarithm.high + logarithm.low);
    _Bool is_normal = is_positive_normal(x);
    real result = found.value;
    if (!(is_normal && found.doublings < BIAS - 2)) result = any_power(x, y);
    return result;
}

static inline real lc_pow_of_constant(real x, real y) {
    return FUSED ? fused_power_of_constant(x, y) : any_power(x, y);
}

/* And with these constant exponents. */
static inline real lc_pow_3(real x) { return x * x * x; }

static inline real lc_pow_4(real x) { return (x * x) * (x * x); }

static inline real lc_pow_half(real x) {
    real result = magnitude(root(x));
    return x == -INFINITE ? INFINITE : result;
}

static inline real lc_pow_three_halves(real x) { return magnitude(x) * lc_pow_half(x); }

/* A guess so short that its cube is exact, and one step from there. */
static inline real lc_cbrt(real x) {
    real a = magnitude(x);
    factors parts = factorised(a);
    whole third = nearest(parts.exponent * THIRD, 0), rest = nearest(parts.exponent - 3 * third.value, BIAS);
    real root_of_rest = 1 + rest.value * (CBRT_SLOPE + rest.value * CBRT_CURVE);
    real guess = leading(cbrt_guess(parts.fraction) * root_of_rest, (FRACTION + 1) / 3);
    real cube = guess * guess * guess, miss = ((1 + parts.fraction) * from_bits(rest.bits << FRACTION) - cube) / cube;
    real unscaled = guess + guess * miss * cbrt_step(miss);
    real result = flipped(from_bits(bits_of(unscaled) + (third.bits << FRACTION)), bits_of(x));
    if (!is_positive_normal(a)) result = a > 0 && a <= GREATEST ? result : x;
    return result;
}

static inline real lc_hypot(real x, real y) {
    real sum = x * x + y * y, result = root(sum);
    if (!(sum >= LEAST_NORMAL / TINY && sum <= GREATEST)) {
        real up = two_to(BIAS * 3 / 4), down = two_to(-(BIAS * 3 / 4));
        real u = x * (sum < 1 ? up : down), v = y * (sum < 1 ? up : down);
        real rescaled = root(u * u + v * v) * (sum < 1 ? down : up);
        real a = magnitude(x), b = magnitude(y);
        result = a == INFINITE || b == INFINITE ? INFINITE : rescaled;
    }
    return result;
}
