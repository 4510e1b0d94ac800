/* Statistics of n observations (rows) of m variables (columns). */
#include <math.h>

void covariance(int n, int m, const double x[restrict n][m], double mean[restrict m], double cov[restrict m][m])
{
    for (int j = 0; j < m; j++) {
        double sum = 0;
        for (int k = 0; k < n; k++)
            sum += x[k][j];
        mean[j] = sum / n;
    }
    for (int i = 0; i < m; i++)
        for (int j = i; j < m; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += (x[k][i] - mean[i]) * (x[k][j] - mean[j]);
            cov[i][j] = cov[j][i] = sum / (n - 1);
        }
}

/* Pearson's coefficients. Each column of x is left with mean 0 and length 1. */
void correlation(int n, int m, float *restrict x, float *restrict corr)
{
    for (int j = 0; j < m; j++) {
        float mean = 0, squares = 0;
        for (int k = 0; k < n; k++)
            mean += x[k * m + j];
        mean /= n;
        for (int k = 0; k < n; k++)
            squares += (x[k * m + j] - mean) * (x[k * m + j] - mean);
        float length = sqrtf(squares);
        for (int k = 0; k < n; k++)
            x[k * m + j] = (x[k * m + j] - mean) / length;
    }
    for (int i = 0; i < m; i++) {
        corr[i * m + i] = 1;
        for (int j = i + 1; j < m; j++) {
            corr[i * m + j] = 0;
            for (int k = 0; k < n; k++)
                corr[i * m + j] += x[k * m + i] * x[k * m + j];
            corr[j * m + i] = corr[i * m + j];
        }
    }
}

/* The Euclidean distance from each of m points to each of n, in p dimensions. */
void distances(int m, int n, int p, const float *restrict x, const float *restrict y, float *restrict d)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float squares = 0;
            for (int k = 0; k < p; k++) {
                float step = x[i * p + k] - y[j * p + k];
                squares += step * step;
            }
            d[i * n + j] = sqrtf(squares);
        }
}
