/* Stretches the values of a w x h image to 0..top. */
void contrast(const double *src, double *dst, int w, int h, double top)
{
    double lo = src[0], hi = src[0];
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            double v = src[y * w + x];
            if (v < lo)
                lo = v;
            if (v > hi)
                hi = v;
        }

    double gain = hi > lo ? top / (hi - lo) : 0.0;
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            dst[y * w + x] = (src[y * w + x] - lo) * gain;
}
