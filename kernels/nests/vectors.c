/* Matrix-vector products and their chains, and transposition. */

/* y = alpha A x + beta B x */
void two_products(int n, double alpha, double beta, const double *restrict a, const double *restrict b,
                  const double *restrict x, double *restrict y)
{
    for (int i = 0; i < n; i++) {
        double ax = 0, bx = 0;
        for (int j = 0; j < n; j++) {
            ax += a[i * n + j] * x[j];
            bx += b[i * n + j] * x[j];
        }
        y[i] = alpha * ax + beta * bx;
    }
}

/* y += A^T (A x) */
void normal_product(int m, int n, const double a[restrict m][n], const double x[restrict n], double y[restrict n])
{
    for (int i = 0; i < m; i++) {
        double ax = 0;
        for (int j = 0; j < n; j++)
            ax += a[i][j] * x[j];
        for (int j = 0; j < n; j++)
            y[j] += a[i][j] * ax;
    }
}

/* q = A p and s += A^T r, as in the biconjugate gradient method. */
void bicg(int m, int n, const float *restrict a, const float *restrict p, const float *restrict r,
          float *restrict q, float *restrict s)
{
    for (int i = 0; i < m; i++) {
        q[i] = 0;
        for (int j = 0; j < n; j++) {
            s[j] += r[i] * a[i * n + j];
            q[i] += a[i * n + j] * p[j];
        }
    }
}

/* u += A x and v += A^T y */
void both_ways(int n, const double a[restrict n][n], const double x[restrict n], const double y[restrict n],
               double u[restrict n], double v[restrict n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            u[i] += a[i][j] * x[j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            v[i] += a[j][i] * y[j];
}

/* A += u v^T, then x += A^T y, then w += A x */
void update_and_apply(int n, double a[restrict n][n], const double u[restrict n], const double v[restrict n],
                      const double y[restrict n], double x[restrict n], double w[restrict n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i][j] += u[i] * v[j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            x[i] += a[j][i] * y[j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            w[i] += a[i][j] * x[j];
}

void transpose(int m, int n, const float *restrict a, float *restrict t)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            t[j * m + i] = a[i * n + j];
}
