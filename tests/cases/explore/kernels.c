void transpose(float *a, const float *b, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i * n + j] = b[j * n + i];
}

void product(const float *a, const float *b, float *c, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void column_sums(const float *a, float *y, int n) {
    for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int i = 0; i < n; i++)
            sum += a[i * n + j];
        y[j] = sum;
    }
}

void two_passes(const float *x, float *t, float *y, int n) {
    for (int i = 0; i < n; i++)
        t[i] = 2 * x[i];
    for (int i = 0; i < n; i++)
        y[i] = t[i] + x[i];
}

void gather(const float *x, const int *at, float *y, int n) {
    for (int i = 0; i < n; i++)
        y[i] = x[at[i]];
}
