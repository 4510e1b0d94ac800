/* Written by derive.py. Do not edit. */
typedef double real;
typedef unsigned long long word;
enum { SINGLE = 0, WIDTH = 64, FRACTION = 52, BIAS = 1023 };

static inline real magnitude(real x) { return __builtin_fabs(x); }
static inline real root(real x) { return __builtin_sqrt(x); }
static inline real fused(real a, real b, real c) { return __builtin_fma(a, b, c); }

static const real LEAST_NORMAL = 0x1p-1022, GREATEST = 0x1.fffffffffffffp+1023, WHOLE = 0x1p+52;
static const real TINY = 0x1p-54, ROOT_HALF = 0x1.6a09e667f3bcdp-1, THIRD = 0x1.5555555555555p-2;
static const real LN2 = 0x1.62e42fefa39efp-1, LN2_HEAD = 0x1.62e42f8p-1, LN2_TAIL = 0x1.be8e7bcd5e4f2p-27;
static const real LOG2_E = 0x1.71547652b82fep+0, LOG2_E_HEAD = 0x1.715476p+0, LOG2_E_TAIL = 0x1.4ae0bf85ddf44p-26;
static const real LOG10_E = 0x1.bcb7b1526e50ep-2, LOG10_E_HEAD = 0x1.bcb7b1p-2, LOG10_E_TAIL = 0x1.49b9438ca9aaep-28;
static const real POW_SCALE = 0x1.ec709dc3a03fdp-1, POW_SCALE_HEAD = 0x1.ec709d8p-1, POW_SCALE_TAIL = 0x1.0e80ff5d27f05p-27;
static const real TWICE_LOG2_E = 0x1.71547652b82fep+1, TWICE_LOG2_E_LOW = 0x1.777d0ffda0d24p-55;
static const real LN2_HIGH = 0x1.62e42fefa38p-1, LN2_LOW = 0x1.ef35793c7673p-45;
static const real LOG10_2_HIGH = 0x1.34413509f78p-2, LOG10_2_LOW = 0x1.fef311f12b358p-46;
static const real EIGHTH_HIGH = 0x1.921fb54442d18p-1, EIGHTH_LOW = 0x1.1a62633145c07p-55, QUARTERS_PER_RADIAN = 0x1.45f306dc9c883p-1;
static const real QUARTER_1 = 0x1.921fb58p+0, QUARTER_2 = -0x1.dde974p-27, QUARTER_3 = 0x1.1a6264p-54;
static const real QUARTER_4 = -0x1.9d747fp-79, QUARTER_5 = -0x1.1f1976b7ed8fcp-106;
static const real FUSED_QUARTER_1 = 0x1.921fb54442d18p+0, FUSED_QUARTER_2 = 0x1.1a62633145c06p-54, FUSED_QUARTER_3 = 0x1.c1cd129024e09p-107;
static const real NEAR_ANGLE = 0x1p+26, NEAR_FUSED_ANGLE = 0x1p+26;
static const real ERF_END = 0x1.7cp+2, ERFC_END = 0x1.b666666666666p+4;
static const real CBRT_SLOPE = 0x1.dd68e9bbaedb3p-3, CBRT_CURVE = 0x1.b744985853524p-6;

/* (exp(x) - 1 - x) / x^2, to 0.03 * 2^-53 of the result. */
static inline real exp_tail(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4;
    return 0x1.000000000000ap-1 + x *
        ((((0x1.5555555555504p-3 + x * 0x1.55555555506acp-5) + x2 * (0x1.1111111125601p-7 + x * 0x1.6c16c1847d7f6p-10))
        + x4 * ((0x1.a01a013681f66p-13 + x * 0x1.a0199946b9b28p-16) + x2 * (0x1.71df0b2181454p-19 + x * 0x1.28ae187b00964p-22)))
        + x8 * 0x1.ada7d4d2f4151p-26);
}

/* The same, to 0.03 * 2^-53 of the result. */
static inline real rough_exp_tail(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4;
    return (((0x1.000000000000ap-1 + x * 0x1.5555555555504p-3) + x2 * (0x1.55555555506acp-5 + x * 0x1.1111111125601p-7))
        + x4 * ((0x1.6c16c1847d7f6p-10 + x * 0x1.a01a013681f66p-13) + x2 * (0x1.a0199946b9b28p-16 + x * 0x1.71df0b2181454p-19)))
        + x8 * (0x1.28ae187b00964p-22 + x * 0x1.ada7d4d2f4151p-26);
}

/* The same for exp(x) - 1, to 0.17 * 2^-53 of the result. */
static inline real expm1_tail(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4;
    return 0x1.0000000000005p-1 + x *
        ((((0x1.555555555553fp-3 + x * 0x1.55555555520ffp-5) + x2 * (0x1.111111111788cp-7 + x * 0x1.6c16c17f3504dp-10))
        + x4 * ((0x1.a01a017d23d4ep-13 + x * 0x1.a019a6896220cp-16) + x2 * (0x1.71de7599942dap-19 + x * 0x1.28a2ac4ed4073p-22)))
        + x8 * 0x1.ae896841da7c4p-26);
}

/* (sinh(r) - r) / r^3 at x = r^2, to 0.00 * 2^-53 of the result. */
static inline real sinh_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return ((0x1.5555555555559p-3 + x * 0x1.111111110f64bp-7) + x2 * (0x1.a01a01b009cbbp-13 + x * 0x1.71ddf7fb4377ep-19))
        + x4 * 0x1.af5f5531c9d2dp-26;
}

/* (cosh(r) - 1) / r^2 at x = r^2, to 0.06 * 2^-53 of the result. */
static inline real cosh_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return ((0x1.000000000000bp-1 + x * 0x1.5555555550218p-5) + x2 * (0x1.6c16c18556badp-10 + x * 0x1.a0199740cad01p-16))
        + x4 * 0x1.28afc6e0edc7ep-22;
}

/* (tanh(r) - r) / r^3 at x = r^2, to 0.09 * 2^-53 of the result. */
static inline real tanh_tail(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4;
    return -0x1.55555555554ffp-2 + x *
        ((((0x1.111111110ac9ep-3 + x * -0x1.ba1ba1b5046c4p-5) + x2 * (0x1.664f477a8e696p-6 + x * -0x1.226e1624e209bp-7))
        + x4 * ((0x1.d6cf273d1e27ep-9 + x * -0x1.7d689b66732a5p-10) + x2 * (0x1.3365e3500d67fp-11 + x * -0x1.df54107175ef9p-13)))
        + x8 * (0x1.438e19ff2a8e8p-14 + x * -0x1.0da189f35ee1dp-16));
}

/* (2 atanh(s) - 2 s) / s^3 at x = s^2, to 0.01 * 2^-53 of the result. */
static inline real log_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return ((0x1.5555555555592p-1 + x * 0x1.999999997fef1p-2) + x2 * (0x1.24924941e557ep-2 + x * 0x1.c71c520fd3394p-3))
        + x4 * ((0x1.74663e11f1a4bp-3 + x * 0x1.39a1c63040e0dp-3) + x2 * 0x1.2f0545ca89c8fp-3);
}

/* (3 atanh(s) - 3 s - s^3) / s^5 at x = s^2, to 0.07 * 2^-53 of the result. */
static inline real pow_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return 0x1.3333333333465p-1 + x *
        (((0x1.b6db6db683881p-2 + x * 0x1.555555a2337e2p-2) + x2 * (0x1.1745af5d631dap-2 + x * 0x1.d8ae66c99185ap-3))
        + x4 * (0x1.973f70057e1bbp-3 + x * 0x1.956809758e234p-3));
}

/* (2 atanh(s) - 2 s) / s^3 / ln 2 at x = s^2, to 0.10 * 2^-53 of the result. */
static inline real log2_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return ((0x1.ec709dc3a04b8p-1 + x * 0x1.2776c50eda6cdp-1) + x2 * (0x1.a61762e4ffd7p-2 + x * 0x1.484af634f34a3p-2))
        + x4 * ((0x1.0ca25d6554863p-2 + x * 0x1.c43edd092f028p-3) + x2 * 0x1.b74fc1c993e48p-3);
}

/* (2^x - 1) / x, to 0.05 * 2^-53 of the result. */
static inline real exp2_tail(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4;
    return 0x1.62e42fefa39efp-1 + x *
        ((((0x1.ebfbdff82c5a4p-3 + x * 0x1.c6b08d704a133p-5) + x2 * (0x1.3b2ab6fba0196p-7 + x * 0x1.5d87fe789d5e9p-10))
        + x4 * ((0x1.4309130ec6d2bp-13 + x * 0x1.ffcbfc6b3f4b9p-17) + x2 * (0x1.62bfc7bf72df1p-20 + x * 0x1.b5251b1807313p-24)))
        + x8 * (0x1.e61b221548791p-28 + x * 0x1.e97be0816fd8ep-32));
}

/* cbrt(1 + x), to 11104591577.94 * 2^-53 of the result. */
static inline real cbrt_guess(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return ((0x1.ffffe226b957p-1 + x * 0x1.55517e4132c73p-2) + x2 * (-0x1.c68d089ac4515p-4 + x * 0x1.febb969667912p-5))
        + x4 * (-0x1.6ddd428386723p-5 + x * 0x1.b22550b5dd83p-6);
}

/* (cbrt(1 + x) - 1) / x, to 0.00 * 2^-53 of the result. */
static inline real cbrt_step(real x) {
    real x2 = x * x;
    return (0x1.555555555557ap-2 + x * -0x1.c71c71c505d1ap-4) + x2 * 0x1.f9a6229527bd7p-5;
}

/* (sin(r) - r) / r^3 at x = r^2, to 0.00 * 2^-53 of the result. */
static inline real wide_sin_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return -0x1.5555555555555p-3 + x *
        (((0x1.11111111110c9p-7 + x * -0x1.a01a01a014eb4p-13) + x2 * (0x1.71de3a52aa9acp-19 + x * -0x1.ae6454d94acf2p-26))
        + x4 * ((0x1.6123ce49d8c46p-33 + x * -0x1.ae43da39c18d4p-41) + x2 * 0x1.883bd079d8829p-49));
}

/* (sin(r) - r) / r^3 at x = r^2, to 0.03 * 2^-53 of the result. */
static inline real sin_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return ((-0x1.5555555555549p-3 + x * 0x1.111111110f883p-7) + x2 * (-0x1.a01a019c0fb9fp-13 + x * 0x1.71de3574b4ac8p-19))
        + x4 * (-0x1.ae5e633ff2f4ep-26 + x * 0x1.5d920849dd3d6p-33);
}

/* (cos(r) - 1 + r^2 / 2) / r^4 at x = r^2, to 0.00 * 2^-53 of the result. */
static inline real cos_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return ((0x1.555555555554cp-5 + x * -0x1.6c16c16c15223p-10) + x2 * (0x1.a01a019cbfeeap-16 + x * -0x1.27e4f813248f1p-22))
        + x4 * (0x1.1ee9f19cbc253p-29 + x * -0x1.8fb15534830fp-37);
}

/* (asin(r) - r) / r^3 at x = r^2, to 0.13 * 2^-53 of the result. */
static inline real asin_tail(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4;
    return 0x1.555555555539p-3 + x *
        ((((0x1.333333336e7d1p-4 + x * 0x1.6db6db427e19ep-5) + x2 * (0x1.f1c72c3785b69p-6 + x * 0x1.6e89f4667cfe8p-6))
        + x4 * ((0x1.1c6bdf44a48cep-6 + x * 0x1.c6fdf222a87dp-7) + x2 * (0x1.8ec1b963c89c2p-7 + x * 0x1.abda5c2237751p-8)))
        + x8 * ((0x1.3fed21a4434fbp-6 + x * -0x1.09c7604a53643p-6) + x2 * 0x1.05696902105ffp-5));
}

/* (atan(r) - r) / r^3 at x = r^2, to 0.04 * 2^-53 of the result. */
static inline real atan_tail(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4;
    return -0x1.5555555555516p-2 + x *
        ((((0x1.999999999113bp-3 + x * -0x1.249249215dad7p-3) + x2 * (0x1.c71c7090d42abp-4 + x * -0x1.745cf4c9195fbp-4))
        + x4 * ((0x1.3b113d9fa0a44p-4 + x * -0x1.10f31dc79d7f7p-4) + x2 * (0x1.dfe965f94630cp-5 + x * -0x1.a398176dfaac1p-5)))
        + x8 * ((0x1.56f4ec0e182f1p-5 + x * -0x1.c17d1f4674073p-6) + x2 * 0x1.4b8054c86e31ep-7));
}

/* (atan(r) - r) / r^3 at x = r^2, to 0.26 * 2^-53 of the result. */
static inline real wide_atan_tail(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4, x16 = x8 * x8;
    return -0x1.555555555544bp-2 + x *
        (((((0x1.9999999983ff1p-3 + x * -0x1.2492491f9e818p-3) + x2 * (0x1.c71c709d5fd47p-4 + x * -0x1.745d02259d261p-4))
        + x4 * ((0x1.3b12b272e3386p-4 + x * -0x1.110899ae0c73ap-4) + x2 * (0x1.e177f43f31fc6p-5 + x * -0x1.ad3231923889cp-5)))
        + x8 * (((0x1.7ee260bedfa73p-5 + x * -0x1.4f4188fdba22cp-5) + x2 * (0x1.170f92b7f6364p-5 + x * -0x1.a715d1c018a87p-6))
        + x4 * ((0x1.161b138c5f553p-6 + x * -0x1.2cdd4df73b3eap-7) + x2 * (0x1.f93357aef07edp-9 + x * -0x1.30ff25d6cfa9fp-10))))
        + x16 * (0x1.d36c18829f0bap-13 + x * -0x1.53a328b3e4eb7p-16));
}

/* erf(r) / r - 1 at x = r^2, to 0.10 * 2^-53 of the result. */
static inline real erf_near(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4;
    return 0x1.06eba8214db69p-3 + x *
        (-0x1.812746b0379e7p-2 + x *
        ((((0x1.ce2f21a041f47p-4 + x * -0x1.b82ce3123227fp-6) + x2 * (0x1.565bccfefc1e1p-8 + x * -0x1.c02db0fb300d1p-11))
        + x4 * ((0x1.f9a2ca16598b5p-14 + x * -0x1.f4cb202372cd8p-17) + x2 * (0x1.b98727629da2ep-20 + x * -0x1.5c3018c3f2d97p-23)))
        + x8 * (0x1.d81ff333b6ab3p-27 + x * -0x1.ae812c9777b7ap-31)));
}

/* erfc(1 + x)^(1/4), to 0.20 * 2^-53 of the result. */
static inline real erfc_root(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4, x16 = x8 * x8;
    return 0x1.427126547746ep-1 + x *
        (-0x1.a974fbfa9beb5p-2 + x *
        (((((0x1.1ad5cbad3d551p-8 + x * 0x1.a0e537adbf2e7p-5) + x2 * (-0x1.082c9ccbdcd87p-8 + x * -0x1.43259a5b59f5ap-8))
        + x4 * ((0x1.9743e086cd1d1p-11 + x * 0x1.367ec07cc4e1bp-12) + x2 * (-0x1.33d79cc32c805p-14 + x * -0x1.3f2fd6b217a9fp-17)))
        + x8 * (((0x1.e816b7f270a68p-19 + x * 0x1.12176902a65dep-22) + x2 * (-0x1.1e18ee5704142p-23 + x * -0x1.6a1116d5f8837p-27))
        + x4 * ((0x1.ea7eb3d2e74d5p-29 + x * 0x1.056fe36f9b098p-29) + x2 * (-0x1.e078ae71f9e81p-31 + x * 0x1.6194524c75831p-33))))
        + x16 * ((-0x1.1c9183844a1b9p-36 + x * 0x1.efd0085e6ac1dp-41) + x2 * -0x1.6f5720e9b5fe7p-46)));
}

/* (erfc(a) exp(a^2) (1 + 2 a) - 1) / v at v = x + 1/2 = a / (a + 3), to 0.09 * 2^-53 of the result. */
static inline real scaled_erfc(real x) {
    real x2 = x * x, x4 = x2 * x2, x8 = x4 * x4, x16 = x8 * x8;
    return 0x1.03148b5f9261dp-1 + x *
        (-0x1.8df4cdbd61a96p+0 + x *
        (0x1.5d40a2324c5b2p+1 + x *
        (((((-0x1.b0fdddbee45dep+1 + x * 0x1.79703b4381bd9p+1) + x2 * (-0x1.86984b2e243d6p+0 + x * 0x1.2387218c2d32ap-7))
        + x4 * ((0x1.426c1524b1031p-1 + x * -0x1.2b7898d45745p-2) + x2 * (-0x1.b58ad46e4a795p-3 + x * 0x1.b202f181c7463p-3)))
        + x8 * (((0x1.6ac37adf9babfp-4 + x * -0x1.17b5b227433f2p-3) + x2 * (-0x1.cbde1110a433bp-5 + x * 0x1.6962b56cd9c5fp-4))
        + x4 * ((0x1.9f63337e8ab7fp-5 + x * -0x1.bc4511dc7e572p-5) + x2 * (-0x1.9c914691b93bep-5 + x * 0x1.a2dee92138c37p-6))))
        + x16 * ((0x1.62d98da2ea1cdp-5 + x * -0x1.57fe43d177c1ap-10) + x2 * (-0x1.6fa65a3666ee1p-6 + x * -0x1.130cf41b26df6p-7)))));
}

/* 2^(k / 64) */
static const real roots_of_two[64] = {
    0x1p+0, 0x1.02c9a3e778061p+0, 0x1.059b0d3158574p+0, 0x1.0874518759bc8p+0,
    0x1.0b5586cf9890fp+0, 0x1.0e3ec32d3d1a2p+0, 0x1.11301d0125b51p+0, 0x1.1429aaea92dep+0,
    0x1.172b83c7d517bp+0, 0x1.1a35beb6fcb75p+0, 0x1.1d4873168b9aap+0, 0x1.2063b88628cd6p+0,
    0x1.2387a6e756238p+0, 0x1.26b4565e27cddp+0, 0x1.29e9df51fdee1p+0, 0x1.2d285a6e4030bp+0,
    0x1.306fe0a31b715p+0, 0x1.33c08b26416ffp+0, 0x1.371a7373aa9cbp+0, 0x1.3a7db34e59ff7p+0,
    0x1.3dea64c123422p+0, 0x1.4160a21f72e2ap+0, 0x1.44e086061892dp+0, 0x1.486a2b5c13cdp+0,
    0x1.4bfdad5362a27p+0, 0x1.4f9b2769d2ca7p+0, 0x1.5342b569d4f82p+0, 0x1.56f4736b527dap+0,
    0x1.5ab07dd485429p+0, 0x1.5e76f15ad2148p+0, 0x1.6247eb03a5585p+0, 0x1.6623882552225p+0,
    0x1.6a09e667f3bcdp+0, 0x1.6dfb23c651a2fp+0, 0x1.71f75e8ec5f74p+0, 0x1.75feb564267c9p+0,
    0x1.7a11473eb0187p+0, 0x1.7e2f336cf4e62p+0, 0x1.82589994cce13p+0, 0x1.868d99b4492edp+0,
    0x1.8ace5422aa0dbp+0, 0x1.8f1ae99157736p+0, 0x1.93737b0cdc5e5p+0, 0x1.97d829fde4e5p+0,
    0x1.9c49182a3f09p+0, 0x1.a0c667b5de565p+0, 0x1.a5503b23e255dp+0, 0x1.a9e6b5579fdbfp+0,
    0x1.ae89f995ad3adp+0, 0x1.b33a2b84f15fbp+0, 0x1.b7f76f2fb5e47p+0, 0x1.bcc1e904bc1d2p+0,
    0x1.c199bdd85529cp+0, 0x1.c67f12e57d14bp+0, 0x1.cb720dcef9069p+0, 0x1.d072d4a07897cp+0,
    0x1.d5818dcfba487p+0, 0x1.da9e603db3285p+0, 0x1.dfc97337b9b5fp+0, 0x1.e502ee78b3ff6p+0,
    0x1.ea4afa2a490dap+0, 0x1.efa1bee615a27p+0, 0x1.f50765b6e454p+0, 0x1.fa7c1819e90d8p+0,
};

/* (exp(x) - 1) / x, to 0.01 * 2^-53 of the result. */
static inline real near_exp_slope(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return ((0x1p+0 + x * 0x1.fffffffffda4ep-2) + x2 * (0x1.5555555554634p-3 + x * 0x1.5555746535e23p-5))
        + x4 * 0x1.1111255cd4c9cp-7;
}

/* For each run of numbers near 1: a reciprocal, and the two parts of log2 of what it takes away. */
static const real reciprocals[32] = {
    0x1.66151710ac423p+0, 0x1.5e6c74e8d538cp+0, 0x1.5715ef8b1867ep+0, 0x1.500c798202d12p+0,
    0x1.494b6d54b21fbp+0, 0x1.42ce83485d5ddp+0, 0x1.3c91c851e43a2p+0, 0x1.3691960f0d944p+0,
    0x1.30ca8ba51efcap+0, 0x1.2b3987677b21ep+0, 0x1.25dba12d2a29ep+0, 0x1.20ae253fb929cp+0,
    0x1.1bae8fd0daf1p+0, 0x1.16da88e6bc2b9p+0, 0x1.122fe0b1231fep+0, 0x1.0dac8c3b4808p+0,
    0x1.094ea26fe370ep+0, 0x1.05145966470cap+0, 0x1p+0, 0x1p+0,
    0x1.e561e06e0f275p-1, 0x1.d76a9b983dd0bp-1, 0x1.ca3b53b00dd9p-1, 0x1.bdc3b5eae5222p-1,
    0x1.b1f52a38d34a7p-1, 0x1.a6c29a260cafdp-1, 0x1.9c20405b4cf7dp-1, 0x1.92037f4212fcep-1,
    0x1.8862bd9a47fbp-1, 0x1.7f3548083a2a4p-1, 0x1.767336cf5e0f4p-1, 0x1.6e155712ac523p-1,
};
static const real log2_highs[32] = {
    -0x1.efc46c5ebep-2, -0x1.cfd3cb8c8ap-2, -0x1.b090366c64p-2, -0x1.91f280b816p-2,
    -0x1.73f3ee055ep-2, -0x1.568e28de42p-2, -0x1.39bb3ab7dcp-2, -0x1.1d7584adfep-2,
    -0x1.01b7b8ed98p-2, -0x1.ccf9a974cp-3, -0x1.978035fe44p-3, -0x1.62fa1eb34p-3,
    -0x1.2f5ee32aacp-3, -0x1.f94ce625f8p-4, -0x1.95924d4198p-4, -0x1.337f6f3ccp-4,
    -0x1.a60cec305p-5, -0x1.d068da1f8p-6, 0x0p+0, 0x0p+0,
    0x1.3b7ba66ap-4, 0x1.e8012db17p-4, 0x1.47d0e489d4p-3, 0x1.99514d0d64p-3,
    0x1.e8a1986b54p-3, 0x1.1aef883d64p-2, 0x1.409260f742p-2, 0x1.6545daa646p-2,
    0x1.8915907ec4p-2, 0x1.ac0c4ab7aep-2, 0x1.ce34120e9ap-2, 0x1.ef96411746p-2,
};
static const real log2_lows[32] = {
    -0x1.7bd81d7475db1p-43, -0x1.b10f842f2ae47p-43, -0x1.c32285c503677p-45, -0x1.99c092d51d676p-45,
    0x1.1fd11a4e1b1d1p-43, 0x1.6149db697c8e4p-43, 0x1.efad080501a01p-43, -0x1.a70e48480018fp-43,
    0x1.517dbf23d6885p-43, -0x1.cb5c869a8f7a8p-44, 0x1.15445541939a2p-43, -0x1.9abc758b4fba6p-44,
    -0x1.372d8f034afe7p-43, 0x1.e27e67aaa9d18p-45, 0x1.b9d905272bee7p-45, 0x1.d3ddc5dc563bbp-43,
    0x1.e5d43061a12c6p-43, 0x1.85bd5369a502fp-43, 0x0p+0, 0x0p+0,
    0x1.b4ada07fec35p-43, 0x1.a7712771baa3p-43, 0x1.7f795acbe9639p-43, -0x1.98ebde6eb5cbbp-43,
    0x1.99fcd74c77f86p-43, -0x1.06ab1590c8237p-43, -0x1.15f11bf66e42bp-44, 0x1.5dd8c0d4a0bb7p-51,
    0x1.7fb22e138de75p-43, -0x1.dd6f12948345fp-43, 0x1.3daa38a07f076p-45, 0x1.4a79c0072ca89p-44,
};

/* (log(1 + x) - x) / x^2, to 0.03 * 2^-53 of the result. */
static inline real log1p_tail(real x) {
    real x2 = x * x, x4 = x2 * x2;
    return ((-0x1.0000000000004p-1 + x * 0x1.5555555554d8p-2) + x2 * (-0x1.ffffffff88217p-3 + x * 0x1.999999c086ce1p-3))
        + x4 * ((-0x1.555565f94ff35p-3 + x * 0x1.2491f219504b5p-3) + x2 * (-0x1.feb04ec88db67p-4 + x * 0x1.9de325a815bb6p-4));
}
