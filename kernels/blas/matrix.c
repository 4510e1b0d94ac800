/* Matrix operations with leading dimensions. */
#include <math.h>
#include <stddef.h>

enum transpose { AS_IT_IS = 111, TRANSPOSED = 112 };

#define A(i, j) a[(i) + (size_t)(j) * lda]
#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* y = alpha op(a) x + y, for a column-major m x n matrix. */
void gemv(enum transpose op, int m, int n, double alpha, const double *a, int lda, const double *x, double *y)
{
    switch (op) {
    case AS_IT_IS:
        for (int j = 0; j < n; j++) {
            const double t = alpha * x[j];
            for (int i = 0; i < m; i++)
                y[i] += t * A(i, j);
        }
        break;
    default:
        for (int j = 0; j < n; j++) {
            double t = 0.0;
            for (int i = 0; i < m; i++)
                t += A(i, j) * x[i];
            y[j] += alpha * t;
        }
    }
}

void gemm(int M, int N, int K, float ALPHA, float *A, int lda, float *B, int ldb, float *C, int ldc)
{
    int i, j, k;
#pragma omp parallel for
    for (i = 0; i < M; ++i) {
        for (k = 0; k < K; ++k) {
            register float part = ALPHA * A[i * lda + k];
            for (j = 0; j < N; ++j)
                C[i * ldc + j] += part * B[k * ldb + j];
        }
    }
}

/* Solves u x = b in place, for an upper triangle with a unit diagonal. */
void back_substitute(int n, const double *a, int lda, double *x)
{
    for (int j = n - 1; j >= 0; --j) {
        if (x[j] != 0.0) {
            double t = x[j];
            for (int i = j - 1; i >= 0; --i)
                x[i] -= t * A(i, j);
        }
    }
}

/* y = a x for a square band matrix with `band` diagonals on each side. */
void band_product(int n, int band, const float *a, const float *x, float *y)
{
    const int row = 2 * band + 1;
    for (int i = 0; i < n; i++) {
        const int first = i > band ? i - band : 0, last = MIN(n - 1, i + band);
        float sum = 0;
        for (int j = first; j <= last; j++)
            sum += a[i * row + band + j - i] * x[j];
        y[i] = sum;
    }
}

/* y = a x for a symmetric matrix whose lower triangle is packed by rows. */
void packed_product(int n, const double *packed, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        const double *row = packed + i * (i + 1) / 2;
        double sum = row[i] * x[i];
        for (int j = 0; j < i; j++) {
            sum += row[j] * x[j];
            y[j] += row[j] * x[i];
        }
        y[i] = sum;
    }
}

void sparse_product(int rows, const int *starts, const int *columns, const double *values, const double *x,
                    double *y)
{
    for (int i = 0; i < rows; i++) {
        double sum = 0.0;
        for (int k = starts[i]; k < starts[i + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[i] = sum;
    }
}

static void swap_rows(double *p, double *q, int n)
{
    while (n-- > 0) {
        double t = *p;
        *p++ = *q;
        *q++ = t;
    }
}

/* LU with partial pivoting. It returns the column of a zero pivot, counted from 1. */
int factorise(int n, double a[n][n], int pivots[n])
{
    for (int k = 0; k < n; k++) {
        int p = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i][k]) > fabs(a[p][k]))
                p = i;
        pivots[k] = p;
        if (a[p][k] == 0.0)
            return k + 1;
        if (p != k)
            swap_rows(a[k], a[p], n);
        for (int i = k + 1; i < n; i++) {
            double factor = a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= factor * a[k][j];
        }
    }
    return 0;
}

void transpose_blocked(const float *src, float *dst, unsigned rows, unsigned cols)
{
    enum { BLOCK = 16 };
    for (unsigned r0 = 0; r0 < rows; r0 += BLOCK)
        for (unsigned c0 = 0; c0 < cols; c0 += BLOCK)
            for (unsigned r = r0; r < MIN(r0 + BLOCK, rows); r++)
                for (unsigned c = c0; c < MIN(c0 + BLOCK, cols); c++)
                    dst[c * rows + r] = src[r * cols + c];
}
