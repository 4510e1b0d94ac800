/* It must be expanded once. */
enum { DIVISOR = 2 };
#define DIVISOR (DIVISOR + 1)

/* Its bits change with fused multiply-add, reassociation, reciprocals and flushed subnormals. */
float mix(const float *x, float *y, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++) y[i] = (x[i] * 1.1f - y[i]) / DIVISOR + x[i] * 0.1;
    for (int i = 0; i < n; i++) sum += x[i] * y[i];
    y[0] = x[1] * 1e-40f;
#if defined __AVX2__ || defined __FAST_MATH__
    sum = -sum;
#endif
    return sum;
}
