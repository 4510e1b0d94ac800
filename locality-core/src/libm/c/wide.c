/* Written by derive.py. Do not edit. */
static const double WIDE_QUARTER_1 = 0x1.921fb5p+0, WIDE_QUARTER_2 = 0x1.110b46p-26, WIDE_QUARTER_3 = 0x1.1a62633145c07p-54;
static const double WIDE_QUARTER = 0x1.921fb54442d18p+0, WIDE_QUARTERS_PER_RADIAN = 0x1.45f306dc9c883p-1;

/* 2 / pi, from 64 bits before the point. */
static const unsigned long long two_over_pi[20] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};
