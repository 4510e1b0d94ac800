/* Block operations of a video codec. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef uint8_t pixel;

static inline pixel clip_pixel(int v)
{
    return (v & ~255) ? (-v) >> 31 & 255 : v;
}

int block_difference(pixel *a, intptr_t a_stride, pixel *b, intptr_t b_stride, int w, int h)
{
    int sum = 0;
    for (int y = 0; y < h; y++) {
        for (int x = 0; x < w; x++)
            sum += abs(a[x] - b[x]);
        a += a_stride;
        b += b_stride;
    }
    return sum;
}

#define BUTTERFLY(out, step, a, b, c, d) do {                   \
        int even0 = (a) + (c), even1 = (a) - (c);               \
        int odd0 = (b) + ((d) >> 1), odd1 = ((b) >> 1) - (d);   \
        (out)[0] = even0 + odd0;                                \
        (out)[step] = even1 + odd1;                             \
        (out)[2 * (step)] = even1 - odd1;                       \
        (out)[3 * (step)] = even0 - odd0;                       \
    } while (0)

/* Adds the inverse transforms of a row of 4x4 blocks to the picture. */
void add_residuals(pixel *dst, ptrdiff_t stride, const int16_t coefficients[][16], int blocks)
{
    for (int b = 0; b < blocks; b++, dst += 4) {
        const int16_t *c = coefficients[b];
        int rows[16], residual[4][4];
        for (int i = 0; i < 4; i++)
            BUTTERFLY(rows + 4 * i, 1, c[4 * i], c[4 * i + 1], c[4 * i + 2], c[4 * i + 3]);
        for (int i = 0; i < 4; i++)
            BUTTERFLY(residual[i], 1, rows[i], rows[4 + i], rows[8 + i], rows[12 + i]);
        for (int y = 0; y < 4; y++)
            for (int x = 0; x < 4; x++)
                dst[y * stride + x] = clip_pixel(dst[y * stride + x] + ((residual[x][y] + 32) >> 6));
    }
}

/* Half-pixel interpolation. The source starts two pixels to the left of the block. */
void half_pixel(pixel *dst, int dst_stride, const pixel *src, int src_stride, int w, int h)
{
    static const int8_t taps[6] = { 1, -5, 20, 20, -5, 1 };
    src += 2;
    for (; h > 0; h--, src += src_stride, dst += dst_stride)
        for (int x = 0; x < w; x++) {
            int sum = 16;
            for (int k = -2; k < 4; k++)
                sum += taps[k + 2] * src[x + k];
            dst[x] = clip_pixel(sum >> 5);
        }
}

static const uint8_t zigzag[16] = { 0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15 };

void dequantise(const int16_t *levels, const uint8_t steps[16], int32_t *out, size_t blocks)
{
    for (size_t k = 0; k < blocks << 4; k += 16)
        for (int i = 0; i < 16; i++)
            out[k + zigzag[i]] = levels[k + i] * steps[zigzag[i]];
}

/* Chroma is halved both ways. */
void yuv_to_rgb(const pixel *luma, const pixel *cb, const pixel *cr, pixel *rgb, int w, int h)
{
    const int chroma_w = (w + 1) >> 1;
    for (int y = 0; y < h; y++) {
        const pixel *u = cb + (y >> 1) * chroma_w, *v = cr + (y >> 1) * chroma_w;
        for (int x = 0; x < w; x++) {
            int l = *luma++ << 8, b = u[x >> 1] - 128, r = v[x >> 1] - 128;
            rgb[0] = clip_pixel((l + 359 * r) >> 8);
            rgb[1] = clip_pixel((l - 88 * b - 183 * r) >> 8);
            rgb[2] = clip_pixel((l + 454 * b) >> 8);
            rgb += 3;
        }
    }
}
