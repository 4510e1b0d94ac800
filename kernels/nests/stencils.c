/* Stencils that step through time. */

void jacobi_1d(int steps, int n, double *restrict a, double *restrict b)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            b[i] = (a[i - 1] + a[i] + a[i + 1]) * (1.0 / 3);
        for (int i = 1; i < n - 1; i++)
            a[i] = (b[i - 1] + b[i] + b[i + 1]) * (1.0 / 3);
    }
}

void jacobi_2d(int steps, int n, double a[restrict n][n], double b[restrict n][n])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i][j] = 0.2 * (a[i - 1][j] + a[i][j - 1] + a[i][j] + a[i][j + 1] + a[i + 1][j]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i][j] = 0.2 * (b[i - 1][j] + b[i][j - 1] + b[i][j] + b[i][j + 1] + b[i + 1][j]);
    }
}

void jacobi_3d(int steps, int n, double a[restrict n][n][n], double b[restrict n][n][n])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++)
                    b[i][j][k] = 0.25 * a[i][j][k] + 0.125 * (a[i - 1][j][k] + a[i + 1][j][k] + a[i][j - 1][k]
                                                            + a[i][j + 1][k] + a[i][j][k - 1] + a[i][j][k + 1]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++)
                    a[i][j][k] = 0.25 * b[i][j][k] + 0.125 * (b[i - 1][j][k] + b[i + 1][j][k] + b[i][j - 1][k]
                                                            + b[i][j + 1][k] + b[i][j][k - 1] + b[i][j][k + 1]);
    }
}

/* Maxwell's equations on Yee's grid, for a transverse electric wave. */
void fdtd(int steps, int n, float *restrict ex, float *restrict ey, float *restrict hz)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n; i++)
            for (int j = 0; j < n; j++)
                ex[i * n + j] += 0.5f * (hz[i * n + j] - hz[(i - 1) * n + j]);
        for (int i = 0; i < n; i++)
            for (int j = 1; j < n; j++)
                ey[i * n + j] -= 0.5f * (hz[i * n + j] - hz[i * n + j - 1]);
        for (int i = 0; i < n - 1; i++)
            for (int j = 0; j < n - 1; j++)
                hz[i * n + j] += 0.5f * (ex[(i + 1) * n + j] - ex[i * n + j] - ey[i * n + j + 1] + ey[i * n + j]);
    }
}

void gauss_seidel(int steps, int n, double a[restrict n][n])
{
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i][j] = (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]) / 4;
}

/* Implicit diffusion, by a tridiagonal solve along each row and then down each column. */
void adi(int steps, int n, double r, double u[restrict n][n], double c[restrict n][n])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) {
            c[i][0] = 0;
            for (int j = 1; j < n - 1; j++) {
                double pivot = 1 + 2 * r - r * c[i][j - 1];
                c[i][j] = r / pivot;
                u[i][j] = (u[i][j] + r * u[i][j - 1]) / pivot;
            }
            for (int j = n - 2; j > 0; j--)
                u[i][j] += c[i][j] * u[i][j + 1];
        }
        for (int j = 1; j < n - 1; j++) {
            c[0][j] = 0;
            for (int i = 1; i < n - 1; i++) {
                double pivot = 1 + 2 * r - r * c[i - 1][j];
                c[i][j] = r / pivot;
                u[i][j] = (u[i][j] + r * u[i - 1][j]) / pivot;
            }
            for (int i = n - 2; i > 0; i--)
                u[i][j] += c[i][j] * u[i + 1][j];
        }
    }
}
