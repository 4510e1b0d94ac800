#include <emmintrin.h>

/* Stretches the values of a w x h image to 0..top, two at a time. */
void sse_contrast(const double *src, double *dst, int w, int h, double top)
{
    __m128d lo = _mm_load1_pd(src), hi = lo;
    for (int y = 0; y < h; y++) {
        int x = 0;
        for (; x + 2 <= w; x += 2) {
            __m128d v = _mm_loadu_pd(&src[y * w + x]);
            lo = _mm_min_pd(lo, v);
            hi = _mm_max_pd(hi, v);
        }
        if (x < w) {
            __m128d v = _mm_load_sd(&src[y * w + x]);
            lo = _mm_min_sd(lo, v);
            hi = _mm_max_sd(hi, v);
        }
    }
    lo = _mm_min_pd(lo, _mm_shuffle_pd(lo, lo, 1));
    hi = _mm_max_pd(hi, _mm_shuffle_pd(hi, hi, 1));

    __m128d gain = _mm_div_pd(_mm_set1_pd(top), _mm_sub_pd(hi, lo));
    for (int y = 0; y < h; y++) {
        int x = 0;
        for (; x + 2 <= w; x += 2)
            _mm_storeu_pd(&dst[y * w + x], _mm_mul_pd(_mm_sub_pd(_mm_loadu_pd(&src[y * w + x]), lo), gain));
        if (x < w)
            _mm_store_sd(&dst[y * w + x], _mm_mul_sd(_mm_sub_sd(_mm_load_sd(&src[y * w + x]), lo), gain));
    }
}

/* y = a x, four columns at a time. */
void sse_matvec(const float *a, const float *x, float *y, int rows, int cols)
{
    for (int i = 0; i < rows; i++) {
        __m128 dot = _mm_setzero_ps();
        int j = 0;
        for (; j + 4 <= cols; j += 4)
            dot = _mm_add_ps(dot, _mm_mul_ps(_mm_loadu_ps(a + i * cols + j), _mm_loadu_ps(x + j)));
        dot = _mm_add_ps(dot, _mm_movehl_ps(dot, dot));
        dot = _mm_add_ss(dot, _mm_shuffle_ps(dot, dot, _MM_SHUFFLE(1, 1, 1, 1)));
        for (; j < cols; j++)
            dot = _mm_add_ss(dot, _mm_mul_ss(_mm_load_ss(a + i * cols + j), _mm_load_ss(x + j)));
        _mm_store_ss(y + i, dot);
    }
}
