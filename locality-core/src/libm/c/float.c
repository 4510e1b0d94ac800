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

/* 2^(k / 64) */
static const real roots_of_two[64] = {
    0x1p+0f, 0x1.02c9a4p+0f, 0x1.059b0ep+0f, 0x1.087452p+0f,
    0x1.0b5586p+0f, 0x1.0e3ec4p+0f, 0x1.11301ep+0f, 0x1.1429aap+0f,
    0x1.172b84p+0f, 0x1.1a35bep+0f, 0x1.1d4874p+0f, 0x1.2063b8p+0f,
    0x1.2387a6p+0f, 0x1.26b456p+0f, 0x1.29e9ep+0f, 0x1.2d285ap+0f,
    0x1.306fep+0f, 0x1.33c08cp+0f, 0x1.371a74p+0f, 0x1.3a7db4p+0f,
    0x1.3dea64p+0f, 0x1.4160a2p+0f, 0x1.44e086p+0f, 0x1.486a2cp+0f,
    0x1.4bfdaep+0f, 0x1.4f9b28p+0f, 0x1.5342b6p+0f, 0x1.56f474p+0f,
    0x1.5ab07ep+0f, 0x1.5e76f2p+0f, 0x1.6247ecp+0f, 0x1.662388p+0f,
    0x1.6a09e6p+0f, 0x1.6dfb24p+0f, 0x1.71f75ep+0f, 0x1.75feb6p+0f,
    0x1.7a1148p+0f, 0x1.7e2f34p+0f, 0x1.82589ap+0f, 0x1.868d9ap+0f,
    0x1.8ace54p+0f, 0x1.8f1aeap+0f, 0x1.93737cp+0f, 0x1.97d82ap+0f,
    0x1.9c4918p+0f, 0x1.a0c668p+0f, 0x1.a5503cp+0f, 0x1.a9e6b6p+0f,
    0x1.ae89fap+0f, 0x1.b33a2cp+0f, 0x1.b7f77p+0f, 0x1.bcc1eap+0f,
    0x1.c199bep+0f, 0x1.c67f12p+0f, 0x1.cb720ep+0f, 0x1.d072d4p+0f,
    0x1.d5818ep+0f, 0x1.da9e6p+0f, 0x1.dfc974p+0f, 0x1.e502eep+0f,
    0x1.ea4afap+0f, 0x1.efa1bep+0f, 0x1.f50766p+0f, 0x1.fa7c18p+0f,
};

/* (exp(x) - 1) / x, to 0.12 * 2^-24 of the result. */
static inline real near_exp_slope(real x) {
    return 0x1.00004p+0f + x * 0x1.000024p-1f;
}

/* For each run of numbers near 1: a reciprocal, and the two parts of log2 of what it takes away. */
static const real reciprocals[32] = {
    0x1.661518p+0f, 0x1.5e6c74p+0f, 0x1.5715fp+0f, 0x1.500c7ap+0f,
    0x1.494b6ep+0f, 0x1.42ce84p+0f, 0x1.3c91c8p+0f, 0x1.369196p+0f,
    0x1.30ca8cp+0f, 0x1.2b3988p+0f, 0x1.25dba2p+0f, 0x1.20ae26p+0f,
    0x1.1bae9p+0f, 0x1.16da88p+0f, 0x1.122fep+0f, 0x1.0dac8cp+0f,
    0x1.094ea2p+0f, 0x1.05145ap+0f, 0x1p+0f, 0x1p+0f,
    0x1.e561ep-1f, 0x1.d76a9cp-1f, 0x1.ca3b54p-1f, 0x1.bdc3b6p-1f,
    0x1.b1f52ap-1f, 0x1.a6c29ap-1f, 0x1.9c204p-1f, 0x1.92038p-1f,
    0x1.8862bep-1f, 0x1.7f3548p-1f, 0x1.767336p-1f, 0x1.6e1558p-1f,
};
static const real log2_highs[32] = {
    -0x1.efcp-2f, -0x1.cfcp-2f, -0x1.b08p-2f, -0x1.92p-2f,
    -0x1.74p-2f, -0x1.568p-2f, -0x1.39cp-2f, -0x1.1d8p-2f,
    -0x1.01cp-2f, -0x1.cdp-3f, -0x1.978p-3f, -0x1.63p-3f,
    -0x1.2f8p-3f, -0x1.f9p-4f, -0x1.96p-4f, -0x1.33p-4f,
    -0x1.a6p-5f, -0x1.dp-6f, 0x0p+0f, 0x0p+0f,
    0x1.3bp-4f, 0x1.e8p-4f, 0x1.48p-3f, 0x1.998p-3f,
    0x1.e88p-3f, 0x1.1bp-2f, 0x1.408p-2f, 0x1.654p-2f,
    0x1.89p-2f, 0x1.acp-2f, 0x1.ce4p-2f, 0x1.ef8p-2f,
};
static const real log2_lows[32] = {
    -0x1.1c0e88p-16f, -0x1.3c7b7p-14f, -0x1.03863cp-14f, 0x1.afa3c2p-15f,
    0x1.81df44p-15f, -0x1.c584d6p-15f, 0x1.31b194p-16f, 0x1.4f7334p-15f,
    0x1.08ab3ep-15f, 0x1.942a4ep-17f, -0x1.f23118p-22f, 0x1.766732p-17f,
    0x1.08d752p-14f, -0x1.334c32p-14f, 0x1.b706ap-14f, -0x1.fda8a6p-14f,
    -0x1.9b17p-18f, -0x1.a441f4p-16f, 0x0p+0f, 0x0p+0f,
    0x1.eeae98p-14f, 0x1.289cd2p-20f, -0x1.78ebcep-14f, -0x1.759bf4p-14f,
    0x1.0ccf72p-14f, -0x1.0773dap-14f, 0x1.2623e8p-14f, 0x1.75fb16p-16f,
    0x1.58effcp-14f, 0x1.895aecp-15f, -0x1.7d57e8p-15f, 0x1.63d598p-14f,
};

/* (log(1 + x) - x) / x^2, to 0.24 * 2^-24 of the result. */
static inline real log1p_tail(real x) {
    real x2 = x * x;
    return (-0x1.00004p-1f + x * 0x1.555148p-2f) + x2 * -0x1.ed92f8p-3f;
}
