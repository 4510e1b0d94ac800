/* Convolutions of a w x h image. The border of dst is left as it is. */

void filter3x3(const float *src, float *dst, const float *taps, int w, int h)
{
    for (int y = 1; y < h - 1; y++) {
        for (int x = 1; x < w - 1; x++) {
            float sum = 0.0f;
            for (int j = -1; j <= 1; j++)
                for (int i = -1; i <= 1; i++)
                    sum += src[(y + j) * w + x + i] * taps[(j + 1) * 3 + i + 1];
            dst[y * w + x] = sum;
        }
    }
}

#define RADIUS 2
#define SIDE (2 * RADIUS + 1)

void filter5x5(const float *src, float *dst, const float taps[SIDE][SIDE], int w, int h)
{
    for (int y = RADIUS; y < h - RADIUS; y++) {
        for (int x = RADIUS; x < w - RADIUS; x++) {
            float sum = 0.0f;
            for (int j = 0; j < SIDE; j++)
                for (int i = 0; i < SIDE; i++)
                    sum += taps[j][i] * src[(y + j - RADIUS) * w + (x + i - RADIUS)];
            dst[y * w + x] = sum;
        }
    }
}
