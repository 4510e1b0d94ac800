void left_half(const float *src, float *dst, int w, int h)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w / 2; x++) dst[y * w + x] = src[y * w + x] + 1;
}

void squares(double *x, int n)
{
    for (int i = 0; i < n; i++) x[i] = x[i] * x[i];
}
