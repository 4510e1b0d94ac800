#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void autocorrelate(const float *x, int n, double *lags, int count)
{
    while (count--) {
        double sum = 0;
        for (int i = count; i < n; i++)
            sum += (double)x[i] * x[i - count];
        lags[count] = sum;
    }
}

/* Linear prediction from autocorrelation. It returns the error that is left. */
double levinson(const double *lags, double *predictor, int order)
{
    double previous[order + 1];
    double error = lags[0];
    for (int i = 0; i < order; i++) {
        if (error == 0.0)
            break;
        double r = -lags[i + 1];
        for (int j = 0; j < i; j++)
            r -= predictor[j] * lags[i - j];
        r /= error;
        memcpy(previous, predictor, i * sizeof(double));
        for (int j = 0; j < i; j++)
            predictor[j] += r * previous[i - 1 - j];
        predictor[i] = r;
        error *= 1.0 - r * r;
    }
    return error;
}

void resample(const float *in, float *out, int n, double ratio)
{
    double position = 0.0;
    for (int i = 0; i < n; i++, position += ratio) {
        int whole = (int)position;
        float fraction = (float)(position - whole);
        out[i] = in[whole] + fraction * (in[whole + 1] - in[whole]);
    }
}

/* Halves the signal again and again, swapping two buffers. */
int haar(float *data, int n)
{
    float *scratch = malloc(n * sizeof *scratch);
    if (scratch == NULL)
        return -1;
    float *from = data, *to = scratch;
    for (int length = n; length > 1; length >>= 1) {
        int half = length >> 1;
        for (int i = 0; i < half; i++) {
            to[i] = 0.5f * (from[2 * i] + from[2 * i + 1]);
            to[half + i] = 0.5f * (from[2 * i] - from[2 * i + 1]);
        }
        memcpy(to + 2 * half, from + 2 * half, (n - 2 * half) * sizeof *to);
        float *swap = from;
        from = to;
        to = swap;
    }
    if (from != data)
        memcpy(data, from, n * sizeof *data);
    free(scratch);
    return 0;
}

/* Shifts a signal in frequency. */
void mix(float _Complex *signal, size_t n, float step)
{
    const float _Complex turn = cosf(step) + I * sinf(step);
    float _Complex phase = 1.0f;
    for (size_t k = 0; k < n; k++) {
        signal[k] *= phase;
        phase *= turn;
    }
}

typedef struct { float r, i; } pair;

/* Reads interleaved floats as pairs. */
void power_spectrum(const float *interleaved, float *power, int bins)
{
    const pair *z = (const pair *)interleaved;
    for (const pair *end = z + bins; z < end; ++z)
        *power++ = z->r * z->r + z->i * z->i;
}

void deinterleave(const short *frames, float *planes, int count, int channels)
{
    for (int c = 0; c < channels; c++) {
        const short *in = frames + c;
        for (int i = 0; i < count; i++, in += channels)
            planes[c * count + i] = *in * (1.0f / 32768.0f);
    }
}
