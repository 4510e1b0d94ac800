#include <immintrin.h>
#include <stdint.h>

static inline float horizontal_sum(__m256 v)
{
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    half = _mm_hadd_ps(half, half);
    return _mm_cvtss_f32(_mm_hadd_ps(half, half));
}

/* The dot product of bytes and floats. */
float mixed_dot(const int8_t *q, const float *x, const float *scale, int n)
{
    __m256 sum = _mm256_setzero_ps();
    const __m256 factor = _mm256_broadcast_ss(scale);
    int i;
    for (i = 0; i <= n - 8; i += 8) {
        __m256i wide = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)(q + i)));
        __m256 weights = _mm256_mul_ps(_mm256_cvtepi32_ps(wide), factor);
        sum = _mm256_add_ps(sum, _mm256_mul_ps(weights, _mm256_loadu_ps(x + i)));
    }
    float total = horizontal_sum(sum);
    for (; i < n; i++)
        total += q[i] * *scale * x[i];
    return total;
}
