static inline real lc_erf(real x) {
    real a = lesser(ERF_END, magnitude(x));
    real near = a + a * erf_near(a * a), fourth_root = erfc_root(a - 1), square_root = fourth_root * fourth_root;
    return flipped(a < 1 ? near : 1 - square_root * square_root, bits_of(x));
}

/* (1 + above) / (1 + 2 a), with little more than one rounding. */
static inline real precise_quotient(real above, real a) {
    real inverse = 1 / (1 + 2 * a), top = head((1 + above) * inverse);
    pair below = headed_sum(1, 2 * a);
    return top + (((1 - top * below.high) + above) - top * below.low) * inverse;
}

/* exp(-a^2) (1 + g) / (1 + 2 a), where g stays below 0.3. The ones are kept apart until the last sum. */
static inline real lc_erfc(real x) {
    real a = lesser(ERFC_END, magnitude(x)), a_high = head(a), v = a / (a + 3), g = v * scaled_erfc(v - 0.5f);
    whole n = nearest(a * a * -LOG2_E, 2 * BIAS);
    pair rest = less_doublings(-a_high * a_high, n);
    rest.low += (a_high - a) * (a_high + a);
    real r = FUSED ? fused(-a, a, n.value * -LN2_HIGH) - n.value * LN2_LOW : 0;
    real q = FUSED ? r + r * r * exp_tail(r) : precise_small_expm1(rest), above = q + (g + q * g);
    power scale = power_of_two(n);
    real result = (FUSED ? (1 + above) / (1 + 2 * a) : precise_quotient(above, a)) * scale.first * scale.second;
    return x < 0 ? 2 - result : result;
}
