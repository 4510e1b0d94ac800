#include <math.h>

/* A filter whose number of taps is known only at run time. It starts from silence. */
void fir(const float *x, float *y, int n, const float *taps, int count)
{
    for (int i = 0; i < n; i++) {
        float acc = 0;
        for (int k = 0; k < count && k <= i; k++)
            acc += taps[k] * x[i - k];
        y[i] = acc;
    }
}

/* Scales x in place, so that its loudest sample is 1. */
void normalise_peak(float *x, unsigned n)
{
    float peak = 0, *end = x + n;
    for (const float *p = x; p != end; p++)
        if (fabsf(*p) > peak)
            peak = fabsf(*p);
    if (peak == 0)
        return;
    float gain = 1 / peak;
    while (n--)
        *x++ *= gain;
}
