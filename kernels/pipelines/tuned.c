/* Image pipelines as people write them: a nest for each stage, over whole frames. */
#include <stdint.h>
#include <stdlib.h>

static inline int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }

/* Blurs along the rows and down the columns, and adds what the blur took away. */
void unsharp(const float *in, float *out, int w, int h, float amount) {
    static const float taps[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};
    float *across = malloc(sizeof(float) * w * h), *blurred = malloc(sizeof(float) * w * h);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int k = -2; k <= 2; k++) sum += taps[k + 2] * in[y * w + clamp(x + k, 0, w - 1)];
            across[y * w + x] = sum;
        }
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int k = -2; k <= 2; k++) sum += taps[k + 2] * across[clamp(y + k, 0, h - 1) * w + x];
            blurred[y * w + x] = sum;
        }
    for (int i = 0; i < w * h; i++) out[i] = in[i] + amount * (in[i] - blurred[i]);
    free(across);
    free(blurred);
}

/* The corner response. All frames are cut from one block, and their borders stay zero. */
void harris(const float *in, float *out, int w, int h) {
    size_t area = (size_t)w * h;
    float *block = calloc(5 * area, sizeof(float));
    float *gx = block, *gy = gx + area, *xx = gy + area, *yy = xx + area, *xy = yy + area;
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            const float *p = in + y * w + x;
            gx[y * w + x] = (p[1 - w] - p[-1 - w]) + 2 * (p[1] - p[-1]) + (p[1 + w] - p[w - 1]);
            gy[y * w + x] = (p[w - 1] - p[-1 - w]) + 2 * (p[w] - p[-w]) + (p[1 + w] - p[1 - w]);
        }
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            int i = y * w + x;
            xx[i] = gx[i] * gx[i];
            yy[i] = gy[i] * gy[i];
            xy[i] = gx[i] * gy[i];
        }
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            float a = 0, b = 0, c = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) {
                    int i = (y + dy) * w + x + dx;
                    a += xx[i], b += yy[i], c += xy[i];
                }
            out[y * w + x] = a * b - c * c - 0.04f * (a + b) * (a + b);
        }
    free(block);
}

static void luma(const uint8_t *rgb, uint8_t *grey, int count) {
    for (int i = 0; i < count; i++) grey[i] = (54 * rgb[3 * i] + 183 * rgb[3 * i + 1] + 19 * rgb[3 * i + 2]) >> 8;
}

static void smooth(const uint8_t *in, uint8_t *out, int w, int h) {
    uint16_t *sums = malloc(sizeof(uint16_t) * w * h);
    for (int y = 0; y < h; y++) {
        const uint8_t *row = in + y * w;
        for (int x = 0; x < w; x++) sums[y * w + x] = row[clamp(x - 1, 0, w - 1)] + 2 * row[x] + row[clamp(x + 1, 0, w - 1)];
    }
    for (int y = 0; y < h; y++) {
        const uint16_t *above = sums + clamp(y - 1, 0, h - 1) * w, *below = sums + clamp(y + 1, 0, h - 1) * w;
        for (int x = 0; x < w; x++) out[y * w + x] = (above[x] + 2 * sums[y * w + x] + below[x] + 8) >> 4;
    }
    free(sums);
}

/* The strength of the edges in an RGB image, with a helper for each stage. */
void outline(const uint8_t *in, uint8_t *out, int w, int h) {
    uint8_t *grey = malloc((size_t)w * h), *soft = malloc((size_t)w * h);
    luma(in, grey, w * h);
    smooth(grey, soft, w, h);
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            const uint8_t *p = soft + y * w + x;
            int across = 3 * (p[1 - w] - p[-1 - w] + p[1 + w] - p[w - 1]) + 10 * (p[1] - p[-1]);
            int down = 3 * (p[w - 1] - p[-1 - w] + p[1 + w] - p[1 - w]) + 10 * (p[w] - p[-w]);
            int strength = (abs(across) + abs(down)) >> 2;
            out[y * w + x] = strength > 255 ? 255 : strength;
        }
    free(grey);
    free(soft);
}

/* One level of a Laplacian pyramid: the image less its half-size copy, enlarged again. */
void detail(const float *in, float *out, int w, int h) {
    int sw = w / 2, sh = h / 2;
    float *low = malloc(sizeof(float) * w * sh), *small = malloc(sizeof(float) * sw * sh);
    float *wide = malloc(sizeof(float) * w * sh);
    for (int y = 0; y < sh; y++)
        for (int x = 0; x < w; x++)
            low[y * w + x] = in[clamp(2 * y - 1, 0, h - 1) * w + x] + 2 * in[2 * y * w + x] + in[(2 * y + 1) * w + x];
    for (int y = 0; y < sh; y++)
        for (int x = 0; x < sw; x++)
            small[y * sw + x] = (low[y * w + clamp(2 * x - 1, 0, w - 1)] + 2 * low[y * w + 2 * x] + low[y * w + 2 * x + 1]) / 16;
    for (int y = 0; y < sh; y++)
        for (int x = 0; x < sw; x++) {
            wide[y * w + 2 * x] = small[y * sw + x];
            wide[y * w + 2 * x + 1] = 0.5f * (small[y * sw + x] + small[y * sw + clamp(x + 1, 0, sw - 1)]);
        }
    for (int y = 0; y < 2 * sh; y++)
        for (int x = 0; x < 2 * sw; x++)
            out[y * w + x] = in[y * w + x] - 0.5f * (wide[y / 2 * w + x] + wide[clamp((y + 1) / 2, 0, sh - 1) * w + x]);
    free(low);
    free(small);
    free(wide);
}
