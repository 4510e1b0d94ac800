/* Kernels for which "each array has n elements" is wrong. */
#include <stdint.h>

/* Reads element 0 even if n is 0. */
float maximum(const float *x, int n)
{
    float top = x[0];
    for (int i = 1; i < n; i++)
        if (x[i] > top)
            top = x[i];
    return top;
}

/* With n = 0 it runs four thousand million times. */
void negate(const float *x, float *y, unsigned n)
{
    do {
        *y++ = -*x++;
    } while (--n);
}

/* A negative increment leaves the array, and zero stays on one element. */
double strided_sum(int n, const double *x, int inc)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i * inc];
    return sum;
}

/* The product can overflow to a small or negative count. */
void fill(float *a, int rows, int cols, float value)
{
    for (int i = 0; i < rows * cols; i++)
        a[i] = value;
}

/* The length of the table depends on the data. */
void embed(float *out, const int *tokens, const float *table, int count, int width)
{
    for (int t = 0; t < count; t++) {
        const float *row = table + tokens[t] * width;
        for (int i = 0; i < width; i++)
            out[t * width + i] = row[i];
    }
}

/* A sliding window, which takes for granted that it fits in the row twice. */
void box_blur(const float *src, float *dst, int w, int h, int radius)
{
    for (int y = 0; y < h; y++) {
        int at = y * w, behind = at, ahead = at + radius;
        float first = src[at], last = src[at + w - 1], sum = (radius + 1) * first;
        for (int x = 0; x < radius; x++)
            sum += src[at + x];
        for (int x = 0; x <= radius; x++)
            dst[at++] = sum += src[ahead++] - first;
        for (int x = radius + 1; x < w - radius; x++)
            dst[at++] = sum += src[ahead++] - src[behind++];
        for (int x = w - radius; x < w; x++)
            dst[at++] = sum += last - src[behind++];
    }
}

/* The code for the corners takes for granted that each side is at least 2. */
void slopes(const float *u, float *out, int w, int h)
{
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++)
            out[y * w + x] = u[y * w + x + 1] + u[(y + 1) * w + x] - 2 * u[y * w + x];
    out[0] = u[1] + u[w] - 2 * u[0];
    out[h * w - 1] = u[h * w - 2] + u[(h - 1) * w - 1] - 2 * u[h * w - 1];
}

/* Writes four bytes a pixel even where a pixel has three. */
void grey_to_colour(const uint8_t *grey, uint8_t *out, int n, int step)
{
    for (int i = 0; i < n; i++) {
        out[0] = out[1] = out[2] = grey[i];
        out[3] = 255;
        out += step;
    }
}

static float clamped(const float *x, int n, int i)
{
    return x[i < 0 ? 0 : i >= n ? n - 1 : i];
}

static float guarded(const float *x, int n, int i)
{
    if (i < 0 || i >= n)
        return 0;
    return x[i];
}

/* These two look as if they read one element past each end, and do not. */
void smooth_clamped(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++)
        y[i] = clamped(x, n, i - 1) + clamped(x, n, i) + clamped(x, n, i + 1);
}

void smooth_guarded(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++)
        y[i] = guarded(x, n, i - 1) + guarded(x, n, i) + guarded(x, n, i + 1);
}
