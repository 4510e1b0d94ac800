/* Each loop has an instruction of its own on some targets, and fills one row of n results. */
#include <stdint.h>

static int clamp(int value, int least, int most) { return value < least ? least : value > most ? most : value; }
static float limit(float value, float least, float most) { return value > least ? (value < most ? value : most) : least; }

void narrow_bytes(const uint8_t *a, const uint8_t *b, const float *x, uint8_t *rows, int n)
{
    for (int i = 0; i < n; i++) rows[i] = (a[i] + b[i] + 1) >> 1;
    for (int i = 0; i < n - 1; i++) rows[n + i] = clamp(a[i] + b[i], 0, 255);
    for (int i = 0; i < n - 2; i++) rows[2 * n + i] = clamp(a[i] - b[i], 0, 255);
    for (int i = 0; i < n - 3; i++) rows[3 * n + i] = (uint8_t)limit(x[i] * 50, 0, 255);
}

void narrow_shorts(const int16_t *a, const int16_t *b, const float *x, int16_t *rows, int n)
{
    for (int i = 0; i < n; i++) rows[i] = clamp(a[i] + b[i], INT16_MIN, INT16_MAX);
    for (int i = 0; i < n - 1; i++) rows[n + i] = clamp(a[i] - b[i], INT16_MIN, INT16_MAX);
    for (int i = 0; i < n - 2; i++) rows[2 * n + i] = (a[i] * b[i]) >> 16;
    for (int i = 0; i < n - 3; i++) rows[3 * n + i] = clamp((a[i] * b[i]) >> 15, INT16_MIN, INT16_MAX);
    for (int i = 0; i < n - 4; i++) rows[4 * n + i] = (int16_t)limit(x[i] * 15000, INT16_MIN, INT16_MAX);
}
