/* Operations on single pixels, and geometry. */
#include <math.h>
#include <stdint.h>
#include <string.h>

void equalise(uint8_t *pixels, int n)
{
    int counts[256] = { 0 };
    uint8_t levels[256];
    if (n <= 0)
        return;
    for (int i = 0; i < n; i++)
        counts[pixels[i]]++;
    for (int v = 0, below = 0; v < 256; v++) {
        below += counts[v];
        levels[v] = (uint8_t)(255.0 * below / n);
    }
    for (int i = 0; i < n; i++)
        pixels[i] = levels[pixels[i]];
}

typedef struct { uint8_t r, g, b, a; } rgba;

void blend_over(rgba *dst, const rgba *src, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        const rgba s = src[i];
        rgba *d = &dst[i];
        d->r = (s.r * s.a + d->r * (255 - s.a)) / 255;
        d->g = (s.g * s.a + d->g * (255 - s.a)) / 255;
        d->b = (s.b * s.a + d->b * (255 - s.a)) / 255;
        d->a = 255;
    }
}

/* Swaps red and blue, a word at a time. */
void swap_channels(void *pixels, int n)
{
    uint32_t *word = (uint32_t *)pixels;
    for (int i = 0; i < n; i++)
        word[i] = (word[i] & 0xFF00FF00u) | (word[i] >> 16 & 0xFF) | (word[i] & 0xFF) << 16;
}

void flip_vertically(unsigned char *image, int row_bytes, int h)
{
    unsigned char spare[256];
    for (int y = 0; y < h >> 1; y++) {
        unsigned char *top = image + (size_t)y * row_bytes, *bottom = image + (size_t)(h - 1 - y) * row_bytes;
        for (size_t left = row_bytes, count; left; left -= count, top += count, bottom += count) {
            count = left < sizeof spare ? left : sizeof spare;
            memcpy(spare, top, count);
            memcpy(top, bottom, count);
            memcpy(bottom, spare, count);
        }
    }
}

void mirror(float *image, int w, int h)
{
    for (float *row = image; h-- > 0; row += w)
        for (int left = 0, right = w - 1; left < right; left++, right--) {
            float t = row[left];
            row[left] = row[right];
            row[right] = t;
        }
}

void resize_bilinear(const float *src, int src_w, int src_h, float *dst, int dst_w, int dst_h)
{
    const float step_x = (float)src_w / dst_w, step_y = (float)src_h / dst_h;
    for (int y = 0; y < dst_h; y++) {
        int y0 = (int)floorf(y * step_y), y1 = y0 + 1 < src_h ? y0 + 1 : y0;
        float down = y * step_y - y0;
        for (int x = 0; x < dst_w; x++) {
            int x0 = (int)(x * step_x), x1 = x0 + 1 < src_w ? x0 + 1 : x0;
            float along = x * step_x - x0;
            float top = (1 - along) * src[y0 * src_w + x0] + along * src[y0 * src_w + x1];
            float bottom = (1 - along) * src[y1 * src_w + x0] + along * src[y1 * src_w + x1];
            dst[y * dst_w + x] = (1 - down) * top + down * bottom;
        }
    }
}
