#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum sign { PLUS = 1, MINUS = -1 };

int64_t scalars(int8_t a, uint16_t b, ptrdiff_t c, uint64_t d, bool twice, enum sign sign, double e)
{
    return (a + b + c + (int64_t)(d >> 60) + (int64_t)e) * (twice ? 2 : 1) * sign;
}

float _Complex conjugate_times(const float _Complex *x, float _Complex by) { return conjf(x[0]) * by; }

float biased(float x, const float *bias, float *out)
{
    if (bias) x += *bias;
    if (out) *out = x;
    return x;
}
