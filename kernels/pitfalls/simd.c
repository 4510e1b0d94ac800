#include <xmmintrin.h>

/* No tail: it touches n rounded up to 8. */
void double_all(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i += 8) {
        _mm_storeu_ps(y + i, _mm_add_ps(_mm_loadu_ps(x + i), _mm_loadu_ps(x + i)));
        _mm_storeu_ps(y + i + 4, _mm_add_ps(_mm_loadu_ps(x + i + 4), _mm_loadu_ps(x + i + 4)));
    }
}

/* In C, this crashes unless both arrays are aligned to 16 bytes. */
void square_aligned(const float *x, float *y, int n)
{
    for (int i = 0; i + 4 <= n; i += 4) {
        __m128 v = _mm_load_ps(x + i);
        _mm_store_ps(y + i, _mm_mul_ps(v, v));
    }
}
