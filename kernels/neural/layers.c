/* The layers of a small transformer. */
#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vector.h"

void rms_norm(float *out, float *x, float *weight, int size)
{
    float squares = vector_dot(x, x, size);
    squares = 1.0f / sqrtf(squares / size + 1e-5f);
    for (int j = 0; j < size; j++)
        out[j] = weight[j] * (squares * x[j]);
}

/* `bias` and `means` may be NULL. */
void layer_norm(float *out, float *means, const float *in, const float *gain, const float *bias, int rows, int width)
{
    for (int r = 0; r < rows; r++) {
        const float *x = in + r * width;
        float *y = out + r * width;
        float mean = 0.0f, variance = 0.0f;
        for (int i = 0; i < width; i++)
            mean += x[i];
        mean /= width;
        for (int i = 0; i < width; i++)
            variance += (x[i] - mean) * (x[i] - mean);
        float scale = 1.0f / sqrtf(variance / width + 1e-5f);
        for (int i = 0; i < width; i++)
            y[i] = (x[i] - mean) * scale * gain[i] + (bias != NULL ? bias[i] : 0.0f);
        if (means)
            means[r] = mean;
    }
}

/* One head, for the newest of `steps` positions. */
void attend(float *out, const float *query, const float *keys, const float *values, int steps, int width)
{
    float *scores = calloc(steps, sizeof(float));
    if (!scores) {
        fprintf(stderr, "no memory for %d scores\n", steps);
        exit(EXIT_FAILURE);
    }
    for (int t = 0; t < steps; t++)
        scores[t] = vector_dot(query, keys + t * width, width) / sqrtf(width);
    softmax(scores, steps);
    memset(out, 0, width * sizeof(float));
    for (int t = 0; t < steps; t++) {
        const float *v = values + t * width;
        for (int i = 0; i < width; i++)
            out[i] += scores[t] * v[i];
    }
    free(scores);
}

/* Turns each pair of a query by an angle that depends on its place in its head. */
void rotate_pairs(float *query, int size, int head, int position)
{
    for (int i = 0; i < size; i += 2) {
        float angle = position / powf(10000.0f, (i % head) / (float)head);
        float c = cosf(angle), s = sinf(angle), a = query[i], b = query[i + 1];
        query[i] = a * c - b * s;
        query[i + 1] = a * s + b * c;
    }
}

typedef enum { LINEAR, RELU, LEAKY, HARD_TANH } activation;

static inline float activate(float x, activation kind)
{
    switch (kind) {
    case LINEAR: return x;
    case RELU: return x * (x > 0);
    case LEAKY: return x > 0 ? x : .1 * x;
    case HARD_TANH:
        if (x < -1) return -1;
        if (x > 1) return 1;
        return x;
    }
    return 0;
}

void activate_all(float *x, const int n, const activation kind)
{
    for (int i = 0; i < n; ++i)
        x[i] = activate(x[i], kind);
}

#define GROUP 32

/* Signed bytes, with one scale for each group. */
void quantise(const float *x, int8_t *q, float *scales, int groups)
{
    assert(groups >= 0);
    for (int g = 0; g < groups; g++) {
        float most = FLT_MIN;
        for (int i = 0; i < GROUP; i++)
            most = fmaxf(most, fabsf(x[g * GROUP + i]));
        scales[g] = most / 127.0f;
        for (int i = 0; i < GROUP; i++)
            q[g * GROUP + i] = (int8_t)roundf(x[g * GROUP + i] / scales[g]);
    }
}

typedef struct {
    float scale;
    uint8_t nibbles[GROUP / 2];
} block4;

void expand_blocks(const block4 *restrict blocks, float *restrict y, int64_t count)
{
    for (int64_t b = 0; b < count; b++)
        for (int j = 0; j < GROUP / 2; ++j) {
            y[b * GROUP + j] = ((blocks[b].nibbles[j] & 0x0F) - 8) * blocks[b].scale;
            y[b * GROUP + j + GROUP / 2] = ((blocks[b].nibbles[j] >> 4) - 8) * blocks[b].scale;
        }
}

struct adam {
    float rate, beta1, beta2, epsilon;
};

void adam_step(float *weights, const float *gradient, float *m, float *v, size_t n, struct adam settings)
{
    for (size_t i = 0; i < n; i++) {
        float g = gradient[i];
        m[i] = settings.beta1 * m[i] + (1.0f - settings.beta1) * g;
        v[i] = settings.beta2 * v[i] + (1.0f - settings.beta2) * g * g;
        weights[i] -= settings.rate * m[i] / (fabsf(v[i]) + settings.epsilon);
    }
}
