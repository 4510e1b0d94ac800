/* Filters that keep their state between blocks. */
#include <stdint.h>
#include <string.h>

#define MAX_TAPS 32
#define BLOCK 64

/* `history` holds the last taps - 1 samples. */
void fir(const float *in, float *out, int n, const float *weights, int taps, float *history)
{
    float window[MAX_TAPS + BLOCK];
    memcpy(window, history, (taps - 1) * sizeof *window);
    while (n > 0) {
        int count = n < BLOCK ? n : BLOCK;
        memcpy(window + taps - 1, in, count * sizeof *in);
        for (int i = 0; i < count; i++) {
            float sum = 0;
            for (int k = 0; k < taps; k++)
                sum += weights[k] * window[i + taps - 1 - k];
            out[i] = sum;
        }
        memmove(window, window + count, (taps - 1) * sizeof *window);
        in += count;
        out += count;
        n -= count;
    }
    memcpy(history, window, (taps - 1) * sizeof *window);
}

/* Five coefficients and two words of state for each stage. Later stages read the output. */
void biquads(const float *coefficients, float *state, uint32_t stages, const float *src, float *dst, uint32_t n)
{
    const float *in = src;
    do {
        float b0 = *coefficients++, b1 = *coefficients++, b2 = *coefficients++;
        float a1 = *coefficients++ * 0.5f, a2 = *coefficients++ * 0.25f;
        float d1 = state[0], d2 = state[1];
        float *out = dst;
        uint32_t left = n;
        while (left > 0U) {
            float x = *in++, y = b0 * x + d1;
            d1 = b1 * x + a1 * y + d2;
            d2 = b2 * x + a2 * y;
            *out++ = y;
            left--;
        }
        *state++ = d1;
        *state++ = d2;
        in = dst;
    } while (--stages);
}

/* The line has 256 samples. It returns the next position. */
unsigned echo(float *samples, int n, float *line, unsigned position, unsigned delay, float feedback)
{
    for (int i = 0; i < n; i++, position++) {
        float past = line[(position - delay) & 255];
        line[position & 255] = samples[i] + 0.25f * feedback * past;
        samples[i] += past;
    }
    return position & 255;
}

static inline int16_t saturate(int32_t v)
{
    return v > INT16_MAX ? INT16_MAX : v < INT16_MIN ? INT16_MIN : (int16_t)v;
}

/* Unrolled by four, with a tail. */
void scale_q15(const int16_t *src, int16_t gain, int16_t *dst, uint32_t n)
{
    uint32_t blocks = n >> 2U;
    while (blocks > 0U) {
        *dst++ = saturate((*src++ * gain) >> 4);
        *dst++ = saturate((*src++ * gain) >> 4);
        *dst++ = saturate((*src++ * gain) >> 4);
        *dst++ = saturate((*src++ * gain) >> 4);
        blocks--;
    }
    blocks = n % 4U;
    while (blocks > 0U) {
        *dst++ = saturate((*src++ * gain) >> 4);
        blocks--;
    }
}
