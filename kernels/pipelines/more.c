/* More pipelines, with mirrored borders, frames used in turn and windows that slide. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

static inline int mirror(int i, int n) { return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i; }

static inline uint8_t pick(uint8_t a, uint8_t b, int greater) { return (a > b) == greater ? a : b; }

static void extreme_across(const uint8_t *in, uint8_t *out, int w, int h, int greater) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            uint8_t v = in[y * w + mirror(x - 2, w)];
            for (int k = -1; k <= 2; k++) v = pick(v, in[y * w + mirror(x + k, w)], greater);
            out[y * w + x] = v;
        }
}

static void extreme_down(const uint8_t *in, uint8_t *out, int w, int h, int greater) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            uint8_t v = in[mirror(y - 2, h) * w + x];
            for (int k = -1; k <= 2; k++) v = pick(v, in[mirror(y + k, h) * w + x], greater);
            out[y * w + x] = v;
        }
}

/* Erodes and then dilates by a square of 5, through two frames in turn. */
void opening(const uint8_t *in, uint8_t *out, int w, int h) {
    uint8_t *a = malloc((size_t)w * h), *b = malloc((size_t)w * h);
    extreme_across(in, a, w, h, 0);
    extreme_down(a, b, w, h, 0);
    extreme_across(b, a, w, h, 1);
    extreme_down(a, out, w, h, 1);
    free(a);
    free(b);
}

/* Each pixel less the mean of its 5 x 5 window, over the window's deviation. */
void normalise(const float *in, float *out, int w, int h) {
    float *sums = calloc((size_t)w * h, sizeof(float)), *squares = calloc((size_t)w * h, sizeof(float));
    float *mean = calloc((size_t)w * h, sizeof(float)), *variance = calloc((size_t)w * h, sizeof(float));
    for (int y = 0; y < h; y++)
        for (int x = 2; x < w - 2; x++) {
            float sum = 0, square = 0;
            for (int k = x - 2; k <= x + 2; k++) sum += in[y * w + k], square += in[y * w + k] * in[y * w + k];
            sums[y * w + x] = sum, squares[y * w + x] = square;
        }
    for (int y = 2; y < h - 2; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0, square = 0;
            for (int k = y - 2; k <= y + 2; k++) sum += sums[k * w + x], square += squares[k * w + x];
            mean[y * w + x] = sum * 0.04f;
            variance[y * w + x] = square * 0.04f - sum * 0.04f * (sum * 0.04f);
        }
    for (int i = 0; i < w * h; i++) out[i] = (in[i] - mean[i]) / sqrtf(fabsf(variance[i]) + 0.01f);
    free(sums), free(squares), free(mean), free(variance);
}

static void binomial(const float *in, float *out, float *across, int w, int h) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            across[y * w + x] = 0.25f * (in[y * w + mirror(x - 1, w)] + in[y * w + mirror(x + 1, w)]) + 0.5f * in[y * w + x];
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            out[y * w + x] = 0.25f * (across[mirror(y - 1, h) * w + x] + across[mirror(y + 1, h) * w + x]) + 0.5f * across[y * w + x];
}

/* The difference between one blur and two. */
void band_pass(const float *in, float *out, int w, int h) {
    size_t area = (size_t)w * h;
    float *work = malloc(area * sizeof(float)), *once = malloc(area * sizeof(float)), *twice = malloc(area * sizeof(float));
    binomial(in, once, work, w, h);
    binomial(once, twice, work, w, h);
    for (size_t i = 0; i < area; i++) out[i] = once[i] - twice[i];
    free(work), free(once), free(twice);
}

/* Marks the pixels whose gradient is steeper than that of both neighbours along it. */
void ridges(const uint8_t *in, uint8_t *out, int w, int h) {
    int16_t *dx = calloc((size_t)w * h, 2), *dy = calloc((size_t)w * h, 2), *slope = calloc((size_t)w * h, 2);
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            dx[y * w + x] = in[y * w + x + 1] - in[y * w + x - 1];
            dy[y * w + x] = in[(y + 1) * w + x] - in[(y - 1) * w + x];
        }
    for (int i = 0; i < w * h; i++) slope[i] = abs(dx[i]) + abs(dy[i]);
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            int i = y * w + x, is_level = abs(dx[i]) > abs(dy[i]);
            int before = is_level ? slope[i - 1] : slope[i - w], after = is_level ? slope[i + 1] : slope[i + w];
            out[i] = slope[i] > before && slope[i] >= after ? 255 : 0;
        }
    free(dx), free(dy), free(slope);
}
