/* The layers of a convolutional network, on planar images. */
#include <float.h>

static float pixel_or_zero(float *image, int height, int width, int row, int col, int channel)
{
    if (row < 0 || col < 0 || row >= height || col >= width)
        return 0;
    return image[col + width * (row + height * channel)];
}

/* Lays each patch out as a column, so that a convolution becomes a matrix product. */
void unfold(float *image, int channels, int height, int width, int side, int hop, int pad, float *columns)
{
    int out_h = (height + 2 * pad - side) / hop + 1;
    int out_w = (width + 2 * pad - side) / hop + 1;
    for (int c = 0; c < channels * side * side; ++c) {
        int dx = c % side, dy = (c / side) % side, channel = c / side / side;
        for (int y = 0; y < out_h; ++y)
            for (int x = 0; x < out_w; ++x)
                columns[(c * out_h + y) * out_w + x] =
                    pixel_or_zero(image, height, width, dy + y * hop - pad, dx + x * hop - pad, channel);
    }
}

void max_pool(const float *in, float *out, int channels, int h, int w)
{
    for (int c = 0; c < channels; c++, in += h * w)
        for (int y = 0; y < h / 2; y++)
            for (int x = 0; x < w / 2; x++) {
                float top = -FLT_MAX;
                for (int k = 0; k < 4; k++) {
                    float v = in[(2 * y + (k >> 1)) * w + 2 * x + (k & 1)];
                    top = v > top ? v : top;
                }
                *out++ = top;
            }
}

void upsample(const float *in, float *out, int h, int w, int factor)
{
    for (int y = 0; y < h * factor; ++y)
        for (int x = 0; x < w * factor; ++x)
            out[y * w * factor + x] = in[(y / factor) * w + x / factor];
}
