/* Operations on the neighbourhood of each pixel. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void sobel(const uint8_t *src, uint8_t *dst, int width, int height, int stride)
{
    for (int y = 1; y + 1 < height; y++) {
        const uint8_t *up = src + (y - 1) * stride, *mid = up + stride, *down = mid + stride;
        uint8_t *out = dst + y * stride;
        for (int x = 1; x + 1 < width; x++) {
            int gx = up[x + 1] - up[x - 1] + 2 * (mid[x + 1] - mid[x - 1]) + down[x + 1] - down[x - 1];
            int gy = down[x - 1] + 2 * down[x] + down[x + 1] - up[x - 1] - 2 * up[x] - up[x + 1];
            int edge = abs(gx) + abs(gy);
            out[x] = edge > 255 ? 255 : edge;
        }
    }
}

static void blur_rows(const float *in, float *out, int w, int h, const float *weights, int radius)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int k = -radius; k <= radius; k++) {
                int at = x + k;
                if (at < 0) at = 0;
                if (at >= w) at = w - 1;
                sum += weights[k + radius] * in[y * w + at];
            }
            out[x * h + y] = sum;
        }
}

/* Blurs the rows and transposes, twice. */
int gaussian(const float *src, float *dst, int w, int h, int radius)
{
    float weights[2 * radius + 1], total = 0;
    for (int k = -radius; k <= radius; k++)
        total += weights[k + radius] = expf(-2.0f * k * k / (radius * radius + 1));
    for (int k = 0; k <= 2 * radius; k++)
        weights[k] /= total;

    float *turned = (float *)malloc(sizeof(float) * w * h);
    if (!turned)
        return 0;
    blur_rows(src, turned, w, h, weights, radius);
    blur_rows(turned, dst, h, w, weights, radius);
    free(turned);
    return 1;
}

void median3x3(const uint8_t *src, uint8_t *dst, int w, int h)
{
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            uint8_t sorted[9];
            for (int k = 0; k < 9; k++) {
                uint8_t v = src[(y + k / 3 - 1) * w + x + k % 3 - 1];
                int at = k;
                for (; at > 0 && sorted[at - 1] > v; at--)
                    sorted[at] = sorted[at - 1];
                sorted[at] = v;
            }
            dst[y * w + x] = sorted[4];
        }
}

void dilate(const unsigned char *src, unsigned char *dst, int w, int h)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            unsigned char top = 0;
            for (int v = y - 1; v <= y + 1; v++) {
                if (v < 0 || v >= h) continue;
                for (int u = x - 1; u <= x + 1; u++) {
                    if (u < 0 || u >= w) continue;
                    if (src[v * w + u] > top) top = src[v * w + u];
                }
            }
            dst[y * w + x] = top;
        }
}

/* The table has one more row and column than the image. */
void integral(const uint8_t *src, uint32_t *table, size_t w, size_t h)
{
    for (size_t x = 0; x <= w; x++)
        table[x] = 0;
    for (size_t y = 0; y < h; y++) {
        uint32_t *above = table + y * (w + 1), *row = above + w + 1, sum = 0;
        row[0] = 0;
        for (size_t x = 0; x < w; x++) {
            sum += src[y * w + x];
            row[x + 1] = above[x + 1] + sum;
        }
    }
}

/* Error diffusion to black and white. */
void dither(float *image, int w, int h)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float *p = &image[y * w + x], error = *p - (*p > 0.5f);
            *p -= error;
            if (x + 1 < w) p[1] += error * 7 / 16;
            if (y + 1 == h) continue;
            if (x > 0) p[w - 1] += error * 3 / 16;
            p[w] += error * 5 / 16;
            if (x + 1 < w) p[w + 1] += error / 16;
        }
}
