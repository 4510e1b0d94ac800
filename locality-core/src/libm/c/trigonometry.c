/* An angle is a count of quarter turns, and a rest of at most about an eighth. */
typedef struct { word quarters; real high, low; } angle;

typedef unsigned long long wide;

static inline wide wide_bits_of(double x) {
    union { double number; wide bits; } both = {x};
    return both.bits;
}

static inline double from_wide_bits(wide bits) {
    union { wide bits; double number; } both = {bits};
    return both.number;
}

/* The low 52 bits, as a fraction. */
static inline double fraction_of(wide bits) { return from_wide_bits(wide_bits_of(1) | bits << 12 >> 12) - 1; }

static inline wide high_product(wide a, wide b) {
    wide a0 = a & 0xffffffff, a1 = a >> 32, b0 = b & 0xffffffff, b1 = b >> 32;
    wide middle = a1 * b0 + (a0 * b0 >> 32);
    return a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xffffffff)) >> 32);
}

static inline wide two_over_pi_from(wide place) {
    return two_over_pi[place >> 6] << (place & 63) | two_over_pi[(place >> 6) + 1] >> 1 >> (~place & 63);
}

static inline angle wide_angle(word quarters, double high, double low) {
    real rounded = high + low;
    return (angle){quarters, rounded, (high - rounded) + low};
}

/* Payne and Hanek's way: only 192 bits of 2 / pi are neither whole turns nor too small to matter. `a` must be
   at least 1, which keeps `place` inside the table. */
static inline angle huge_angle(double a) {
    wide digits = wide_bits_of(a) << 12 >> 12 | (wide)1 << 52, place = (wide_bits_of(a) >> 52) - 1013;
    wide middle = two_over_pi_from(place + 64), carried = high_product(digits, two_over_pi_from(place + 128));
    wide lower = digits * middle + carried;
    wide upper = digits * two_over_pi_from(place) + high_product(digits, middle) + (lower < carried) + ((wide)1 << 61);
    double first = fraction_of(upper >> 10) - 0.5, second = fraction_of(upper << 42 | lower >> 22) * 0x1p-52;
    double high = first + second, low = ((first - high) + second) + fraction_of(lower << 30) * 0x1p-104;
    double top = from_wide_bits(wide_bits_of(high) >> 27 << 27);
    double rest = top * (WIDE_QUARTER_2 + WIDE_QUARTER_3) + ((high - top) + low) * WIDE_QUARTER;
    return wide_angle(upper >> 62, top * WIDE_QUARTER_1, rest + (a - a));
}

/* For a `float` below 2^28. */
static inline angle far_angle(double a) {
    double sum = a * WIDE_QUARTERS_PER_RADIAN + 0x1.8p52, n = sum - 0x1.8p52;
    return wide_angle(wide_bits_of(sum), (a - n * WIDE_QUARTER_1) - n * WIDE_QUARTER_2, n * -WIDE_QUARTER_3);
}

/* Cody and Waite's way: the first products and differences are exact. */
static inline angle near_angle(real a) {
    whole n = nearest(a * QUARTERS_PER_RADIAN, 0);
    pair third = exact_sum((a - n.value * QUARTER_1) - n.value * QUARTER_2, n.value * -QUARTER_3);
    pair fourth = exact_sum(third.high, n.value * -QUARTER_4);
    return (angle){n.bits, fourth.high, (third.low + fourth.low) - n.value * QUARTER_5};
}

static inline angle distant_angle(real a) {
    angle found = {0, 0, 0};
    if (SINGLE) found = far_angle(a);
    if (a > (SINGLE ? 0x1p28f : 1)) found = huge_angle(a);
    return found;
}

static inline angle angle_of(real a) {
    angle found = near_angle(a);
    if (a > NEAR_ANGLE) found = distant_angle(a);
    return found;
}

/* `odd` if the lowest bit of `count` is set, and otherwise `even`. */
static inline real by_parity(word count, real odd, real even) {
    return from_bits(bits_of(even) ^ ((bits_of(even) ^ bits_of(odd)) & -(count & 1)));
}

/* The sine of the angle plus so many quarter turns. */
static inline real turned_sine(angle x, word more) {
    real r = x.high, z = r * r, sine = r + (r * z * sin_tail(z) + x.low);
    real cosine = 1 - (0.5f * z - (z * z * cos_tail(z) - r * x.low));
    return flipped(by_parity(x.quarters + more, cosine, sine), (x.quarters + more) << (WIDTH - 2));
}

/* The same of `a` from the nearest half turn, which takes one polynomial and rounds more. */
static inline real fused_sine(real a, int more) {
    whole n = nearest(more ? a * (QUARTERS_PER_RADIAN / 2) + 0.5f : a * (QUARTERS_PER_RADIAN / 2), 0);
    real halves = more ? n.value - 0.5f : n.value, first = fused(halves, -2 * FUSED_QUARTER_1, a);
    real r = fused(halves, -2 * FUSED_QUARTER_3, fused(halves, -2 * FUSED_QUARTER_2, first)), z = r * r;
    real result = flipped(lesser(1, greater(-1, r + r * z * wide_sin_tail(z))), n.bits << (WIDTH - 1));
    if (a > NEAR_FUSED_ANGLE) result = turned_sine(distant_angle(a), more);
    return result;
}

static inline real shifted_sine(real a, int more) { return FUSED ? fused_sine(a, more) : turned_sine(angle_of(a), more); }

static inline real lc_sin(real x) { return flipped(shifted_sine(magnitude(x), 0), bits_of(x)); }

static inline real lc_cos(real x) { return shifted_sine(magnitude(x), 1); }

static inline real lc_tan(real x) {
    angle turn = angle_of(magnitude(x));
    real r = turn.high, z = r * r;
    pair start = exact_sum(1, -0.5f * z);
    pair sine = exact_sum(r, r * z * sin_tail(z) + turn.low * start.high);
    pair cosine = exact_sum(start.high, start.low + (z * z * cos_tail(z) - r * turn.low));
    word n = turn.quarters;
    real below = by_parity(n, sine.high, cosine.high), quotient = by_parity(n, cosine.high, sine.high) / below;
    real lost = (by_parity(n, cosine.low, sine.low) - quotient * by_parity(n, sine.low, cosine.low)) / below;
    return flipped(quotient + lost, bits_of(x) ^ n << (WIDTH - 1));
}

/* So many eighths of a turn, plus r, plus a tail that is much smaller. */
static inline real after_eighths(real eighths, real r, real tail) {
    pair sum = exact_sum(eighths * EIGHTH_HIGH, r);
    return sum.high + (FUSED ? eighths * EIGHTH_LOW + tail : sum.low + (eighths * EIGHTH_LOW + tail));
}

/* asin(a) up to 1/2, and from there acos(a), which is 2 asin(sqrt((1 - a) / 2)). */
static inline pair lesser_arc(real a) {
    real z = lesser(a * a, 0.5f - 0.5f * a), chord = 2 * root(z), r = a > 0.5f ? chord : a;
    return (pair){r, r * z * asin_tail(z)};
}

static inline real lc_asin(real x) {
    real a = magnitude(x);
    pair arc = lesser_arc(a);
    real far = after_eighths(2, -arc.high, -arc.low);
    return flipped(a > 0.5f ? far : arc.high + arc.low, bits_of(x));
}

static inline real lc_acos(real x) {
    real a = magnitude(x), far_eighths = x < 0 ? 4.0f : 0.0f;
    pair arc = lesser_arc(a);
    word sign = bits_of(a > 0.5f ? x : -x);
    return after_eighths(a > 0.5f ? far_eighths : 2, flipped(arc.high, sign), flipped(arc.low, sign));
}

/* The angle of (x, b), for b >= 0, measured from the nearest axis or diagonal. Fused, the axes will do. */
static inline real upper_angle(real b, real x) {
    real a = magnitude(x), least = lesser(a, b), most = greater(b, a);
    _Bool is_diagonal = !FUSED && least + least > most, is_steep = b > a;
    real t = (is_diagonal ? least - most : least) / (is_diagonal ? least + most : most);
    real diagonal = is_diagonal ? 1.0f : 0.0f, from_upright = is_steep ? diagonal : 2 - diagonal;
    real r = flipped(is_steep ? -t : t, bits_of(x)), z = t * t;
    return after_eighths(2 - flipped(from_upright, bits_of(x)), r, r * z * (FUSED ? wide_atan_tail(z) : atan_tail(z)));
}

static inline real lc_atan(real x) { return flipped(upper_angle(magnitude(x), 1), bits_of(x)); }

static inline real lc_atan2(real y, real x) {
    real a = magnitude(x), b = magnitude(y), sum = a + b;
    if (sum == 0 || sum > GREATEST / 2) {
        _Bool is_corner = a == INFINITE && b == INFINITE;
        real unit = flipped(1, bits_of(x));
        x = is_corner || sum == 0 ? unit : x * 0.25f;
        b = is_corner ? 1 : b * 0.25f;
    }
    return flipped(upper_angle(b, x), bits_of(y));
}
