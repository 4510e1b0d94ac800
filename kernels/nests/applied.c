/* Nests from applications, with branches, narrow types and running indices in them. */
#include <math.h>
#include <stdint.h>

/* The assignment step of k-means. */
void nearest(int m, int n, int p, const float *restrict points, const float *restrict centres,
             int *restrict labels)
{
    for (int i = 0; i < m; i++) {
        float least = INFINITY;
        int label = 0;
        for (int j = 0; j < n; j++) {
            float squares = 0;
            for (int k = 0; k < p; k++) {
                float step = points[i * p + k] - centres[j * p + k];
                squares += step * step;
            }
            if (squares < least) {
                least = squares;
                label = j;
            }
        }
        labels[i] = label;
    }
}

/* A convolutional layer whose input is taken as zero outside the image. */
void padded_layer(int channels, int n, int size, const float *restrict in, const float *restrict weights,
                  float *restrict out)
{
    int half = size / 2;
    for (int o = 0; o < channels; o++)
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                float sum = 0;
                for (int c = 0; c < channels; c++)
                    for (int v = 0; v < size; v++)
                        for (int u = 0; u < size; u++) {
                            int row = y + v - half, column = x + u - half;
                            if (row >= 0 && row < n && column >= 0 && column < n)
                                sum += weights[((o * channels + c) * size + v) * size + u]
                                     * in[(c * n + row) * n + column];
                        }
                out[(o * n + y) * n + x] = sum;
            }
}

/* A product of 8-bit matrices with a zero point. */
void quantised(int m, int n, int p, const uint8_t *restrict a, const int8_t *restrict b, int32_t *restrict c)
{
    for (int i = 0; i < m; i++)
        for (int k = 0; k < p; k++) {
            int32_t left = a[i * p + k] - 128;
            for (int j = 0; j < n; j++)
                c[i * n + j] += left * b[k * n + j];
        }
}

/* The pull of all bodies on each, in a plane. */
void gravity(int n, const float *restrict x, const float *restrict y, const float *restrict mass,
             float *restrict ax, float *restrict ay)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (j != i) {
                float dx = x[j] - x[i], dy = y[j] - y[i];
                float squared = dx * dx + dy * dy + 0.01f;
                float pull = mass[j] / (squared * sqrtf(squared));
                ax[i] += pull * dx;
                ay[i] += pull * dy;
            }
}

/* The cheapest way to join each run of items, two neighbours at a time. */
void intervals(int n, const int *restrict weight, int cost[restrict n][n])
{
    for (int i = n - 1; i >= 0; i--) {
        cost[i][i] = 0;
        for (int j = i + 1; j < n; j++) {
            cost[i][j] = 1 << 28;
            for (int k = i; k < j; k++)
                if (cost[i][k] + cost[k + 1][j] < cost[i][j])
                    cost[i][j] = cost[i][k] + cost[k + 1][j];
            cost[i][j] += weight[i] + weight[j];
        }
    }
}
