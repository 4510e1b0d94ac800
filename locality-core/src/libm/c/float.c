/* Written by derive.py. Do not edit. */
typedef float real;
typedef unsigned word;
enum { SINGLE = 1, WIDTH = 32, FRACTION = 23, BIAS = 127 };

static inline real magnitude(real x) { return __builtin_fabsf(x); }
static inline real root(real x) { return __builtin_sqrtf(x); }
static inline real fused(real a, real b, real c) { return __builtin_fmaf(a, b, c); }

static const real LEAST_NORMAL = 0x1p-126f, GREATEST = 0x1.fffffep+127f, WHOLE = 0x1p+23f;
static const real TINY = 0x1p-25f, ROOT_HALF = 0x1.6a09e6p-1f, THIRD = 0x1.555556p-2f;
static const real LN2 = 0x1.62e43p-1f, LN2_HEAD = 0x1.62ep-1f, LN2_TAIL = 0x1.0bfbe8p-15f;
static const real LOG2_E = 0x1.715476p+0f, LOG2_E_HEAD = 0x1.714p+0f, LOG2_E_TAIL = 0x1.47652cp-12f;
static const real LOG10_E = 0x1.bcb7b2p-2f, LOG10_E_HEAD = 0x1.bcap-2f, LOG10_E_TAIL = 0x1.7b1526p-14f;
static const real POW_SCALE = 0x1.ec709ep-1f, POW_SCALE_HEAD = 0x1.ec6p-1f, POW_SCALE_TAIL = 0x1.09dc3ap-13f;
static const real TWICE_LOG2_E = 0x1.715476p+1f, TWICE_LOG2_E_LOW = 0x1.4ae0cp-25f;
static const real LN2_HIGH = 0x1.62e4p-1f, LN2_LOW = 0x1.7f7d1cp-20f;
static const real LOG10_2_HIGH = 0x1.344p-2f, LOG10_2_LOW = 0x1.3509f8p-18f;
static const real EIGHTH_HIGH = 0x1.921fb8p-1f, EIGHTH_LOW = -0x1.5dde98p-24f, QUARTERS_PER_RADIAN = 0x1.45f306p-1f;
static const real QUARTER_1 = 0x1.922p+0f, QUARTER_2 = -0x1.28p-18f, QUARTER_3 = -0x1.778p-25f;
static const real QUARTER_4 = 0x1.69p-39f, QUARTER_5 = -0x1.ee59dap-50f;
static const real FUSED_QUARTER_1 = 0x1.921fb6p+0f, FUSED_QUARTER_2 = -0x1.777a5cp-25f, FUSED_QUARTER_3 = -0x1.ee59dap-50f;
static const real NEAR_ANGLE = 0x1.9p+12f, NEAR_FUSED_ANGLE = 0x1p+17f;
static const real ERF_END = 0x1.f8p+1f, ERFC_END = 0x1.466666p+3f;
static const real CBRT_SLOPE = 0x1.dd68eap-3f, CBRT_CURVE = 0x1.b74498p-6f;

/* (exp(x) - 1 - x) / x^2, to 0.05 * 2^-24 of the result. */
static inline real exp_tail(real x) {
    real x2 = x * x;
    return 0x1.fffffcp-2f + x *
        ((0x1.555492p-3f + x * 0x1.5558acp-5f) + x2 * (0x1.123994p-7f + x * 0x1.6a521cp-10f));
}

/* The same, to 1.77 * 2^-24 of the result. */
static inline real rough_exp_tail(real x) {
    real x2 = x * x;
    return (0x1.fffdf8p-2f + x * 0x1.55579ep-3f) + x2 * (0x1.572b7cp-5f + x * 0x1.106ce8p-7f);
}

/* The same for exp(x) - 1, to 0.23 * 2^-24 of the result. */
static inline real expm1_tail(real x) {
    real x2 = x * x;
    return 0x1.fffffep-2f + x *
        ((0x1.5554bp-3f + x * 0x1.55571ap-5f) + x2 * (0x1.1227aap-7f + x * 0x1.6b6ef6p-10f));
}

/* (sinh(r) - r) / r^3 at x = r^2, to 0.00 * 2^-24 of the result. */
static inline real sinh_tail(real x) {
    real x2 = x * x;
    return (0x1.555556p-3f + x * 0x1.110fbep-7f) + x2 * 0x1.a2e30ap-13f;
}

/* (cosh(r) - 1) / r^2 at x = r^2, to 0.00 * 2^-24 of the result. */
static inline real cosh_tail(real x) {
    real x2 = x * x;
    return (0x1p-1f + x * 0x1.5554e6p-5f) + x2 * 0x1.6d4f1ap-10f;
}

/* (tanh(r) - r) / r^3 at x = r^2, to 0.07 * 2^-24 of the result. */
static inline real tanh_tail(real x) {
    real x2 = x * x;
    return -0x1.555534p-2f + x *
        ((0x1.110756p-3f + x * -0x1.b8415ep-5f) + x2 * (0x1.52428cp-6f + x * -0x1.764f96p-8f));
}

/* (2 atanh(s) - 2 s) / s^3 at x = s^2, to 0.01 * 2^-24 of the result. */
static inline real log_tail(real x) {
    real x2 = x * x;
    return (0x1.55557ap-1f + x * 0x1.995ed4p-2f) + x2 * 0x1.31e0e2p-2f;
}

/* (3 atanh(s) - 3 s - s^3) / s^5 at x = s^2, to 0.01 * 2^-24 of the result. */
static inline real pow_tail(real x) {
    return 0x1.33338p-1f + x *
        (0x1.b67bbep-2f + x * 0x1.67b91ep-2f);
}

/* (2 atanh(s) - 2 s) / s^3 / ln 2 at x = s^2, to 0.14 * 2^-24 of the result. */
static inline real log2_tail(real x) {
    real x2 = x * x;
    return (0x1.ec70e6p-1f + x * 0x1.2744fcp-1f) + x2 * 0x1.ba9a76p-2f;
}

/* (2^x - 1) / x, to 0.05 * 2^-24 of the result. */
static inline real exp2_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return 0x1.62e43p-1f + x *
        (((0x1.ebfbdcp-3f + x * 0x1.c6af7ep-5f) + x2 * (0x1.3b2df2p-7f + x * 0x1.5f0726p-10f))
        + x4 * 0x1.415108p-13f);
}

/* cbrt(1 + x), to 10687.39 * 2^-24 of the result. */
static inline real cbrt_guess(real x) {
    real x2 = x * x;
    return (0x1.ffe7f8p-1f + x * 0x1.5ab6acp-2f) + x2 * -0x1.b3187ap-4f;
}

/* (cbrt(1 + x) - 1) / x, to 0.01 * 2^-24 of the result. */
static inline real cbrt_step(real x) {
    real x2 = x * x;
    return (0x1.55555ap-2f + x * -0x1.c70d56p-4f) + x2 * 0x1.eb6386p-5f;
}

/* (sin(r) - r) / r^3 at x = r^2, to 0.12 * 2^-24 of the result. */
static inline real wide_sin_tail(real x) {
    real x2 = x * x;
    return -0x1.55554cp-3f + x *
        ((0x1.110ed2p-7f + x * -0x1.9f6e7cp-13f) + x2 * 0x1.5d9bd6p-19f);
}

/* (sin(r) - r) / r^3 at x = r^2, to 0.07 * 2^-24 of the result. */
static inline real sin_tail(real x) {
    real x2 = x * x;
    return (-0x1.555544p-3f + x * 0x1.1106cep-7f) + x2 * -0x1.992036p-13f;
}

/* (cos(r) - 1 + r^2 / 2) / r^4 at x = r^2, to 0.00 * 2^-24 of the result. */
static inline real cos_tail(real x) {
    real x2 = x * x;
    return (0x1.55554ap-5f + x * -0x1.6c0c1ep-10f) + x2 * 0x1.99e2e6p-16f;
}

/* (asin(r) - r) / r^3 at x = r^2, to 0.08 * 2^-24 of the result. */
static inline real asin_tail(real x) {
    real x2 = x * x;
    return 0x1.5555c8p-3f + x *
        ((0x1.330208p-4f + x * 0x1.747b2ap-5f) + x2 * (0x1.8c448cp-6f + x * 0x1.5956c4p-5f));
}

/* (atan(r) - r) / r^3 at x = r^2, to 0.09 * 2^-24 of the result. */
static inline real atan_tail(real x) {
    real x2 = x * x;
    return -0x1.555514p-2f + x *
        ((0x1.997b9ap-3f + x * -0x1.2250bp-3f) + x2 * (0x1.a03f7cp-4f + x * -0x1.a4bf06p-5f));
}

/* (atan(r) - r) / r^3 at x = r^2, to 0.28 * 2^-24 of the result. */
static inline real wide_atan_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return -0x1.5554dcp-2f + x *
        (((0x1.9978eap-3f + x * -0x1.230a7ap-3f) + x2 * (0x1.b4ddbcp-4f + x * -0x1.354eb4p-4f))
        + x4 * ((0x1.61e9aep-5f + x * -0x1.0c120ap-6f) + x2 * 0x1.7e9c24p-9f));
}

/* erf(r) / r - 1 at x = r^2, to 0.02 * 2^-24 of the result. */
static inline real erf_near(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return 0x1.06eba8p-3f + x *
        (-0x1.81274p-2f + x *
        (((0x1.ce2d4cp-4f + x * -0x1.b7fe18p-6f) + x2 * (0x1.54294ep-8f + x * -0x1.a4e32p-11f))
        + x4 * 0x1.4bbd42p-14f));
}

/* erfc(1 + x)^(1/4), to 0.20 * 2^-24 of the result. */
static inline real erfc_root(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return 0x1.427126p-1f + x *
        (-0x1.a97512p-2f + x *
        (((0x1.1baeaep-8f + x * 0x1.a00402p-5f) + x2 * (-0x1.df1bdp-9f + x * -0x1.6eaa3cp-8f))
        + x4 * ((0x1.6ff04ep-10f + x * -0x1.7d2312p-18f) + x2 * -0x1.62349ep-16f)));
}

/* (erfc(a) exp(a^2) (1 + 2 a) - 1) / v at v = x + 1/2 = a / (a + 3), to 0.16 * 2^-24 of the result. */
static inline real scaled_erfc(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return 0x1.03148cp-1f + x *
        (-0x1.8df4cep+0f + x *
        (0x1.5d4074p+1f + x *
        (((-0x1.b0fd98p+1f + x * 0x1.79790ap+1f) + x2 * (-0x1.86b5b6p+0f + x * 0x1.fcdbe8p-9f))
        + x4 * ((0x1.462a54p-1f + x * -0x1.f6f94ep-3f) + x2 * -0x1.f7f7cap-3f))));
}
