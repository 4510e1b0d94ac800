/* A smooth tone curve, on each pixel of a w x h image. */
void tone(const float *src, float *dst, int w, int h, float gain)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float v = src[y * w + x] * gain;
            dst[y * w + x] = v * v * (3.0f - 2.0f * v);
        }
}
