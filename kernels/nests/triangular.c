/* Triangular products and solves, and factorisations in place. */
#include <math.h>

/* B = alpha L^T B, where L is lower triangular with a unit diagonal. */
void trmm(int m, int n, double alpha, const double l[restrict m][m], double b[restrict m][n])
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            for (int k = i + 1; k < m; k++)
                b[i][j] += l[k][i] * b[k][j];
            b[i][j] *= alpha;
        }
}

/* Solves L X = B, leaving X in B. */
void trsm(int m, int n, const double *restrict l, double *restrict b)
{
    for (int i = 0; i < m; i++) {
        for (int k = 0; k < i; k++)
            for (int j = 0; j < n; j++)
                b[i * n + j] -= l[i * m + k] * b[k * n + j];
        for (int j = 0; j < n; j++)
            b[i * n + j] /= l[i * m + i];
    }
}

/* Solves L x = b. */
void trisolve(int n, const double l[restrict n][n], const double b[restrict n], double x[restrict n])
{
    for (int i = 0; i < n; i++) {
        double rest = b[i];
        for (int j = 0; j < i; j++)
            rest -= l[i][j] * x[j];
        x[i] = rest / l[i][i];
    }
}

/* A = L U without pivoting, a row at a time. */
void lu(int n, double a[restrict n][n])
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            for (int k = 0; k < j; k++)
                a[i][j] -= a[i][k] * a[k][j];
            a[i][j] /= a[j][j];
        }
        for (int j = i; j < n; j++)
            for (int k = 0; k < i; k++)
                a[i][j] -= a[i][k] * a[k][j];
    }
}

/* The same factors, by elimination. */
void eliminate(int n, double *restrict a)
{
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            a[i * n + k] /= a[k * n + k];
            for (int j = k + 1; j < n; j++)
                a[i * n + j] -= a[i * n + k] * a[k * n + j];
        }
}

/* A = L L^T */
void cholesky(int n, const double *restrict a, double *restrict l)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < j; k++)
                sum += l[i * n + k] * l[j * n + k];
            if (i == j)
                l[i * n + j] = sqrt(a[i * n + i] - sum);
            else
                l[i * n + j] = (a[i * n + j] - sum) / l[j * n + j];
        }
}

/* A = Q R by modified Gram-Schmidt, leaving Q in A. */
void gram_schmidt(int m, int n, double a[restrict m][n], double r[restrict n][n])
{
    for (int k = 0; k < n; k++) {
        double squares = 0;
        for (int i = 0; i < m; i++)
            squares += a[i][k] * a[i][k];
        r[k][k] = sqrt(squares);
        for (int i = 0; i < m; i++)
            a[i][k] /= r[k][k];
        for (int j = k + 1; j < n; j++) {
            r[k][j] = 0;
            for (int i = 0; i < m; i++)
                r[k][j] += a[i][k] * a[i][j];
            for (int i = 0; i < m; i++)
                a[i][j] -= a[i][k] * r[k][j];
        }
    }
}
