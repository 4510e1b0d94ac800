/* Pipelines that were written after `auto` was tuned. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(v, low, high) MIN(MAX(v, low), high)

/* White where a pixel is darker than the mean of its 7 x 7 window. */
void threshold(const uint8_t *in, uint8_t *out, int w, int h) {
    uint16_t *rows = malloc(sizeof *rows * w * h), *boxes = malloc(sizeof *boxes * w * h);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            int sum = 0;
            for (int k = -3; k <= 3; k++) sum += in[y * w + CLAMP(x + k, 0, w - 1)];
            rows[y * w + x] = sum;
        }
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            int sum = 0;
            for (int k = -3; k <= 3; k++) sum += rows[CLAMP(y + k, 0, h - 1) * w + x];
            boxes[y * w + x] = sum;
        }
    for (int i = 0; i < w * h; i++) out[i] = (in[i] + 4) * 49 < boxes[i] ? 255 : 0;
    free(rows);
    free(boxes);
}

static uint8_t middle(uint8_t a, uint8_t b, uint8_t c) { return MAX(MIN(a, b), MIN(MAX(a, b), c)); }

/* The median of 3 x 3, from sorted columns. */
void despeckle(const uint8_t *in, uint8_t *out, int w, int h) {
    uint8_t *low = calloc(w * h, 1), *mid = calloc(w * h, 1), *high = calloc(w * h, 1), *median = calloc(w * h, 1);
    for (int y = 1; y < h - 1; y++) {
        const uint8_t *row = in + y * w;
        for (int x = 0; x < w; x++) {
            uint8_t a = row[x - w], b = row[x], c = row[x + w];
            low[y * w + x] = MIN(MIN(a, b), c);
            mid[y * w + x] = middle(a, b, c);
            high[y * w + x] = MAX(MAX(a, b), c);
        }
    }
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            int at = y * w + x;
            median[at] = middle(MAX(MAX(low[at - 1], low[at]), low[at + 1]), middle(mid[at - 1], mid[at], mid[at + 1]),
                                MIN(MIN(high[at - 1], high[at]), high[at + 1]));
        }
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) out[y * w + x] = abs(in[y * w + x] - median[y * w + x]) > 2 ? median[y * w + x] : in[y * w + x];
    free(low);
    free(mid);
    free(high);
    free(median);
}

/* One step of diffusion that stops at edges. */
void diffuse(const float *in, float *out, int w, int h) {
    size_t area = (size_t)w * h;
    float *east = calloc(3 * area, sizeof(float)), *south = east + area, *weight = south + area;
    for (int y = 0; y < h - 1; y++)
        for (int x = 0; x < w - 1; x++) {
            east[y * w + x] = in[y * w + x + 1] - in[y * w + x];
            south[y * w + x] = in[(y + 1) * w + x] - in[y * w + x];
        }
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) weight[y * w + x] = 1 / (1 + east[y * w + x] * east[y * w + x] + south[y * w + x] * south[y * w + x]);
    for (int y = 1; y < h; y++)
        for (int x = 1; x < w; x++) {
            int at = y * w + x;
            out[at] = in[at] + 0.25f * (weight[at] * (east[at] + south[at]) - weight[at - 1] * east[at - 1] - weight[at - w] * south[at - w]);
        }
    free(east);
}

static void box3(const float *from, float *to, int w, int h) {
    for (int y = 1; y + 1 < h; y++) {
        const float *above = from + (y - 1) * w, *row = above + w, *below = row + w;
        for (int x = 1; x + 1 < w; x++)
            to[y * w + x] = (above[x - 1] + above[x] + above[x + 1] + row[x - 1] + row[x] + row[x + 1] + below[x - 1] + below[x] + below[x + 1]) * (1.0f / 9);
    }
}

/* What two box blurs leave of the bright parts is added to the image. */
void bloom(const float *in, float *out, int w, int h) {
    float *bright = malloc(w * h * sizeof(float)), *once = calloc(w * h, sizeof(float)), *twice = calloc(w * h, sizeof(float));
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) bright[y * w + x] = in[y * w + x] > 0.5f ? in[y * w + x] - 0.5f : 0;
    box3(bright, once, w, h);
    box3(once, twice, w, h);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) out[y * w + x] = in[y * w + x] + 0.75f * twice[y * w + x];
    free(twice);
    free(once);
    free(bright);
}

/* The sample half way between four pixels, by the six taps of a video codec, averaged with the first. */
void half_pixel(const uint8_t *in, uint8_t *out, int w, int h) {
    int16_t *across = calloc((size_t)w * h, sizeof(int16_t));
    uint8_t *centre = calloc((size_t)w * h, 1);
    for (int y = 0; y < h; y++)
        for (int x = 2; x < w - 3; x++) {
            const uint8_t *p = &in[y * w + x];
            across[y * w + x] = p[-2] + p[3] - 5 * (p[-1] + p[2]) + 20 * (p[0] + p[1]);
        }
    for (int y = 2; y < h - 3; y++)
        for (int x = 0; x < w; x++) {
            const int16_t *p = &across[y * w + x];
            int v = (p[-2 * w] + p[3 * w] - 5 * (p[-w] + p[2 * w]) + 20 * (p[0] + p[w]) + 512) >> 10;
            centre[y * w + x] = CLAMP(v, 0, 255);
        }
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) out[y * w + x] = (in[y * w + x] + centre[y * w + x] + 1) >> 1;
    free(across);
    free(centre);
}

/* Where the Laplacian of a smoothed image changes its sign. */
void crossings(const uint8_t *in, uint8_t *out, int w, int h) {
    short *down = calloc(w * h, sizeof(short)), *smooth = calloc(w * h, sizeof(short)), *curve = calloc(w * h, sizeof(short));
    int x, y;
    for (y = 1; y < h - 1; ++y)
        for (x = 0; x < w; ++x) down[x + y * w] = in[x + (y - 1) * w] + 2 * in[x + y * w] + in[x + (y + 1) * w];
    for (y = 1; y < h - 1; ++y)
        for (x = 1; x < w - 1; ++x) smooth[x + y * w] = down[x - 1 + y * w] + 2 * down[x + y * w] + down[x + 1 + y * w];
    for (y = 1; y < h - 1; ++y)
        for (x = 1; x < w - 1; ++x) {
            const short *s = smooth + x + y * w;
            curve[x + y * w] = s[-1] + s[1] + s[-w] + s[w] - 4 * s[0];
        }
    for (y = 0; y < h - 1; ++y)
        for (x = 0; x < w - 1; ++x) {
            const short *c = curve + x + y * w;
            out[x + y * w] = (c[0] ^ c[1]) < 0 || (c[0] ^ c[w]) < 0 ? 255 : 0;
        }
    free(down);
    free(smooth);
    free(curve);
}

/* Three sweeps of Jacobi's method, between two frames that change places. */
void relax(const float *in, float *out, int w, int h) {
    float *now = malloc(sizeof(float) * w * h), *next = calloc((size_t)w * h, sizeof(float));
    memcpy(now, in, sizeof(float) * w * h);
    for (int sweep = 0; sweep < 3; sweep++) {
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++)
                next[y * w + x] = 0.25f * (now[y * w + x - 1] + now[y * w + x + 1] + now[(y - 1) * w + x] + now[(y + 1) * w + x]);
        float *old = now;
        now = next;
        next = old;
    }
    memcpy(out, now, sizeof(float) * w * h);
    free(now);
    free(next);
}

/* The length of the gradient of an image that is smoothed by seven taps. */
void steepness(const float *in, float *out, int w, int h) {
    static const float taps[7] = {0.03125f, 0.109375f, 0.21875f, 0.28125f, 0.21875f, 0.109375f, 0.03125f};
    float *down = malloc(sizeof(float) * w * h), *smooth = malloc(sizeof(float) * w * h);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int k = 0; k < 7; k++) sum += taps[k] * in[CLAMP(y + k - 3, 0, h - 1) * w + x];
            down[y * w + x] = sum;
        }
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int k = 0; k < 7; k++) sum += taps[k] * down[y * w + CLAMP(x + k - 3, 0, w - 1)];
            smooth[y * w + x] = sum;
        }
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float dx = smooth[y * w + MIN(x + 1, w - 1)] - smooth[y * w + MAX(x - 1, 0)];
            float dy = smooth[MIN(y + 1, h - 1) * w + x] - smooth[MAX(y - 1, 0) * w + x];
            out[y * w + x] = sqrtf(dx * dx + dy * dy);
        }
    free(down);
    free(smooth);
}
