/* Each takes the nearest multiple n of ln 2 from its argument, and scales a polynomial of the rest by 2^n. */

/* 2^n as two factors, so that results may overflow or be subnormal. `n` must have an offset of 2 * BIAS. */
typedef struct { real first, second; } power;

static inline power power_of_two(whole n) {
    word first = n.bits >> 1 << FRACTION;
    return (power){from_bits(first), from_bits((n.bits << FRACTION) - first)};
}

/* (1 + x) * 2^n */
static inline real scaled(real x, whole n) {
    power scale = power_of_two(n);
    return (FUSED ? scale.first + scale.first * x : scale.first * (1 + x)) * scale.second;
}

/* x - n ln 2, whose high part is exact. */
static inline pair less_doublings(real x, whole n) { return (pair){x - n.value * LN2_HIGH, n.value * -LN2_LOW}; }

static inline real small_expm1(real r) { return r + r * r * (FUSED ? rough_exp_tail(r) : exp_tail(r)); }

static inline real precise_small_expm1(pair rest) {
    real r = rest.high + rest.low;
    return rest.high + (rest.low + r * r * exp_tail(r));
}

static inline real lc_exp(real x) {
    x = lesser((BIAS + 2) * LN2, greater(-(BIAS + FRACTION + 2) * LN2, x));
    whole n = nearest(x * LOG2_E, 2 * BIAS);
    pair rest = less_doublings(x, n);
    return scaled(small_expm1(rest.high + rest.low), n);
}

static inline real lc_exp2(real x) {
    x = lesser(BIAS + 2, greater(-(BIAS + FRACTION + 2), x));
    whole n = nearest(x, 2 * BIAS);
    return scaled(small_expm1((x - n.value) * LN2), n);
}

static inline real lc_expm1(real x) {
    real clamped = lesser((BIAS + 1.25f) * LN2, greater(-(FRACTION + 4) * LN2, x));
    whole n = nearest(clamped * LOG2_E, BIAS - 1);
    pair rest = less_doublings(clamped, n);
    /* Halved until the end, since 2^n may overflow where the result does not. */
    real scale = from_bits(n.bits << FRACTION), r = rest.high + rest.low;
    real half = ((scale - 0.5f) + scale * rest.high) + scale * (rest.low + r * r * expm1_tail(r));
    return magnitude(x) < TINY ? x : half + half;
}

typedef struct { real up, down, linear, rest; } terms;

/* (e^a + sign * e^-a) / 4, by the addition theorem for a = n ln 2 + r. */
static inline terms hyperbolic(real a, real sign) {
    a = lesser((BIAS + 2.25f) * LN2, a);
    whole n = nearest(a * LOG2_E, BIAS - 2), capped = nearest(-lesser(n.value, FRACTION), BIAS - 2);
    pair rest = less_doublings(a, n);
    real up = from_bits(n.bits << FRACTION), down = sign * from_bits(capped.bits << FRACTION);
    real even = up + down, odd = up - down, r = rest.high + rest.low, z = r * r;
    return (terms){up, down, odd * rest.high, even * (z * cosh_tail(z)) + odd * (rest.low + r * z * sinh_tail(z))};
}

static inline real lc_sinh(real x) {
    real a = magnitude(x);
    terms half = hyperbolic(a, -1);
    real result = flipped(2 * (((half.up + half.down) + half.linear) + half.rest), bits_of(x));
    return a < TINY ? x : result;
}

static inline real lc_cosh(real x) {
    terms half = hyperbolic(magnitude(x), 1);
    return 2 * (half.up + (half.linear + (half.down + half.rest)));
}

static inline real lc_tanh(real x) {
    real a = lesser((FRACTION + 4) / 2 * LN2, magnitude(x)), z = a * a;
    whole n = nearest(a * (2 * LOG2_E), BIAS);
    pair rest = less_doublings(a + a, n);
    real scale = from_bits(n.bits << FRACTION), r = rest.high + rest.low, q = r + r * r * expm1_tail(r);
    /* The quotient alone rounds too often for 2 ULP. */
    real below = scale * q + (scale + 1), quotient = (scale * q + (scale - 1)) / below;
    real near = a + a * z * tanh_tail(z), far = 1 - 2 / below;
    return flipped(FUSED ? quotient : a < 0.625f ? near : far, bits_of(x));
}
