void left_half(const float *src, float *dst, int w, int h)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w / 2; x++) dst[y * w + x] = src[y * w + x] + 1;
}

/* The count has the name that a view's shape would get. */
void squares(double *x, int x__rows)
{
    for (int i = 0; i < x__rows; i++) x[i] = x[i] * x[i];
}
