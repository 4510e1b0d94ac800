/* Convolutions whose filter size is known only at run time. */

void fir(int n, int taps, const float *restrict x, const float *restrict h, float *restrict y)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < taps; k++)
            sum += h[k] * x[i + k];
        y[i] = sum;
    }
}

/* An n x n result from an input with a border for the size x size filter. */
void convolve(int n, int size, const float *restrict in, const float *restrict filter, float *restrict out)
{
    int pitch = n + size - 1;
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            float sum = 0;
            for (int v = 0; v < size; v++)
                for (int u = 0; u < size; u++)
                    sum += filter[v * size + u] * in[(y + v) * pitch + x + u];
            out[y * n + x] = sum;
        }
}

/* A 3 x 3 layer of a neural network, with as many channels out as in. */
void conv_layer(int channels, int n, const float in[restrict channels][n + 2][n + 2],
                const float weights[restrict channels][channels][3][3], float out[restrict channels][n][n])
{
    for (int o = 0; o < channels; o++)
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                float sum = 0;
                for (int c = 0; c < channels; c++)
                    for (int v = 0; v < 3; v++)
                        for (int u = 0; u < 3; u++)
                            sum += weights[o][c][v][u] * in[c][y + v][x + u];
                out[o][y][x] = sum;
            }
}
