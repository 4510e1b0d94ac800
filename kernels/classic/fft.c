#include <math.h>

#define PI 3.14159265358979323846

static int reverse_bits(int i, int bits)
{
    int reversed = 0;
    for (int b = 0; b < bits; b++)
        reversed |= ((i >> b) & 1) << (bits - 1 - b);
    return reversed;
}

/* The transform of 2^bits interleaved complex values. Each pass reads what the last left in y. */
void fft(const double *x, double *y, int bits)
{
    int n = 1 << bits;
    for (int i = 0; i < n; i++) {
        int from = reverse_bits(i, bits);
        y[2 * i] = x[2 * from];
        y[2 * i + 1] = x[2 * from + 1];
    }
    for (int half = 1; half < n; half *= 2) {
        double step_re = cos(PI / half), step_im = -sin(PI / half);
        for (int start = 0; start < n; start += 2 * half) {
            double w_re = 1.0, w_im = 0.0;
            for (int k = 0; k < half; k++) {
                double *a = y + 2 * (start + k), *b = a + 2 * half;
                double re = b[0] * w_re - b[1] * w_im;
                double im = b[0] * w_im + b[1] * w_re;
                b[0] = a[0] - re;
                b[1] = a[1] - im;
                a[0] += re;
                a[1] += im;
                double turned = w_re * step_re - w_im * step_im;
                w_im = w_re * step_im + w_im * step_re;
                w_re = turned;
            }
        }
    }
}

void fft_1m(const double *x, double *y)
{
    fft(x, y, 20);
}
