#include <pmmintrin.h>

/* The product of interleaved complex values, two at a time. */
void complex_product(float *c, const float *a, const float *b, unsigned n)
{
    for (unsigned pairs = n / 2; pairs; pairs--, a += 4, b += 4, c += 4) {
        __m128 x = _mm_loadu_ps(a), y = _mm_loadu_ps(b);
        __m128 straight = _mm_mul_ps(x, _mm_moveldup_ps(y));
        __m128 crossed = _mm_mul_ps(_mm_shuffle_ps(x, x, 0xB1), _mm_movehdup_ps(y));
        _mm_storeu_ps(c, _mm_addsub_ps(straight, crossed));
    }
    if (n & 1) {
        c[0] = a[0] * b[0] - a[1] * b[1];
        c[1] = a[1] * b[0] + a[0] * b[1];
    }
}

/* Splits stereo frames, by halves of a register. */
void split_stereo(const double *frames, double *left, double *right, int n)
{
    for (int i = 0; i + 1 < n; i += 2) {
        __m128d l = _mm_loadh_pd(_mm_load_sd(frames + 2 * i), frames + 2 * i + 2);
        __m128d r = _mm_loadl_pd(_mm_load1_pd(frames + 2 * i + 3), frames + 2 * i + 1);
        _mm_storeu_pd(left + i, l);
        _mm_storel_pd(right + i, r);
        _mm_storeh_pd(right + i + 1, r);
    }
}
