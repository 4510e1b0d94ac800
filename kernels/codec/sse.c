#include <smmintrin.h>
#include <stdint.h>

/* The sum of absolute differences of a block 16 pixels wide. */
unsigned sad16(const uint8_t *a, int a_stride, const uint8_t *b, int b_stride, int h)
{
    __m128i sum = _mm_setzero_si128();
    for (int y = 0; y < h; y++) {
        const __m128i p = _mm_loadu_si128((const __m128i *)&a[y * a_stride]);
        const __m128i q = _mm_loadu_si128((const __m128i *)&b[y * b_stride]);
        sum = _mm_add_epi32(sum, _mm_sad_epu8(p, q));
    }
    return _mm_cvtsi128_si32(sum) + _mm_extract_epi32(sum, 2);
}

/* Adds a residual to pixels, eight at a time, with saturation. */
void add_clamped(uint8_t *pixels, const int16_t *residual, int n)
{
    int i = 0;
    for (; i < (n & ~7); i += 8) {
        __m128i wide = _mm_cvtepu8_epi16(_mm_loadl_epi64((__m128i *)(pixels + i)));
        wide = _mm_adds_epi16(wide, _mm_srai_epi16(_mm_loadu_si128((const __m128i *)(residual + i)), 7));
        _mm_storel_epi64((__m128i *)(pixels + i), _mm_packus_epi16(wide, wide));
    }
    for (; i < n; i++) {
        int v = pixels[i] + (residual[i] >> 7);
        pixels[i] = v < 0 ? 0 : v > 255 ? 255 : v;
    }
}
