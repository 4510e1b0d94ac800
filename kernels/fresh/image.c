#include <math.h>
#include <stddef.h>

/* Gradient magnitude, with three row pointers that walk along. */
void sobel(const float *src, float *dst, size_t w, size_t h)
{
    for (size_t y = 1; y + 1 < h; ++y) {
        const float *up = src + (y - 1) * w, *mid = up + w, *down = mid + w;
        float *out = dst + y * w + 1;
        for (size_t left = w; left > 2; --left, ++up, ++mid, ++down) {
            float gx = (up[2] - up[0]) + 2 * (mid[2] - mid[0]) + (down[2] - down[0]);
            float gy = (down[0] - up[0]) + 2 * (down[1] - up[1]) + (down[2] - up[2]);
            *out++ = sqrtf(gx * gx + gy * gy);
        }
    }
}

static inline int clamp(int value, int last)
{
    return value < 0 ? 0 : value > last ? last : value;
}

/* The least value of each 3x3 neighbourhood, with the edges repeated. */
void erode(const float *src, float *dst, int w, int h)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float least = INFINITY;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) {
                    float v = src[clamp(y + dy, h - 1) * w + clamp(x + dx, w - 1)];
                    least = v < least ? v : least;
                }
            dst[y * w + x] = least;
        }
}

/* Averages each 2x2 block into an image of half the size. */
void halve(const float *src, float *dst, int w, int h)
{
    int half_w = w / 2;
    for (int y = 0; y + 1 < h; y += 2)
        for (int x = 0; x < half_w; x++) {
            const float *block = &src[y * w + 2 * x];
            dst[y / 2 * half_w + x] = 0.25f * (block[0] + block[1] + block[w] + block[w + 1]);
        }
}
