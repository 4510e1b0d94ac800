void product(const float *a, const float *b, float *c, int n)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void blur(const float *src, float *dst, int w, int h)
{
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            const float *p = src + y * w + x;
            dst[y * w + x] = 0.125f * (p[-w] + p[-1] + p[1] + p[w]) + 0.5f * p[0];
        }
}

int narrow_sums(const unsigned char *a, const unsigned char *b, const short *x, int *squares, int n)
{
    int distance = 0, dot = 0;
    for (int i = 0; i < n; i++) distance += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
    for (int i = 0; i < n - 1; i++) dot += x[i] * x[i + 1];
    for (int i = 0; i < n && x[i] != 12345; i++) squares[i] = x[i] * x[i];
    return distance ^ dot;
}
