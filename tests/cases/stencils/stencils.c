#include <stdlib.h>
#include <string.h>

void line(int steps, int n, double *a, double *b)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 2; i < n - 1; i++)
            b[i] = 0.25 * (a[i - 2] + a[i - 1] + a[i] + a[i + 1]);
        for (int i = 1; i < n - 1; i++)
            a[i] = 0.5 * (b[i] + b[i + 1]);
    }
}

/* Three planes of time take turns. */
void rotate(int steps, int n, float *old, float *now, float *next)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                next[i * n + j] = 0.25f * (now[(i - 1) * n + j] + now[i * n + j - 1] + now[i * n + j + 1])
                                - 0.5f * old[i * n + j];
        float *spare = old;
        old = now;
        now = next;
        next = spare;
    }
}

void copy_back(int steps, int n, double *u)
{
    double *v = malloc(sizeof(double) * n * n);
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                v[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
        for (int i = 1; i < n - 1; i++)
            memcpy(u + i * n + 1, v + i * n + 1, (n - 2) * sizeof(double));
    }
    free(v);
}

/* One sweep sets only a border, from a value of its step. */
void driven(int steps, int n, double e[n][n], double h[n][n], const double *source)
{
    for (int t = 0; t < steps; t++) {
        double drive = 2 * source[t];
        for (int j = 0; j < n; j++)
            e[0][j] = drive;
        for (int i = 1; i < n; i++)
            for (int j = 0; j < n; j++)
                e[i][j] -= 0.5 * (h[i][j] - h[i - 1][j]);
        for (int i = 0; i < n - 1; i++)
            for (int j = 0; j < n - 1; j++)
                h[i][j] -= 0.5 * (e[i + 1][j] - e[i][j + 1]);
    }
}

/* A subscript picks the plane of time. */
void solid(int steps, int n, float a[2][n][n][n])
{
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++)
                    a[(t + 1) % 2][i][j][k] = 0.25f * (a[t % 2][i - 1][j][k] + a[t % 2][i + 1][j][k]
                                                     + a[t % 2][i][j + 1][k] + a[t % 2][i][j][k - 1]);
}

/* The borders wrap around, so no tile can run ahead. */
void ring(int steps, int n, double *a, double *b)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            b[i] = 0.5 * (a[i - 1] + a[i + 1]);
        for (int i = 1; i < n - 1; i++)
            a[i] = b[i];
        a[0] = b[n - 2];
    }
}

void relax(int steps, int n, double a[n][n])
{
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i][j] = (a[i - 1][j + 1] + a[i][j - 1] + a[i + 1][j]) / 3;
}

/* A recurrence along each row, and then down each column. */
void solve(int steps, int n, double u[n][n])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 1; j < n; j++)
                u[i][j] = (u[i][j] + u[i][j - 1]) / 3;
        for (int j = 0; j < n; j++)
            for (int i = 1; i < n; i++)
                u[i][j] = (u[i][j] + u[i - 1][j]) / 3;
    }
}

/* Each of two loops sets a pair of borders, and the copy back is one pass over the whole grid. */
void insulated(int steps, int n, float *u, float *v)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                v[i * n + j] = 0.5f * (u[(i - 1) * n + j + 1] + u[(i + 1) * n + j - 1]);
        for (int i = 0; i < n; i++) {
            v[i * n] = v[i * n + 1];
            v[i * n + n - 1] = v[i * n + n - 2];
        }
        for (int j = 0; j < n; j++) {
            v[j] = v[n + j];
            v[(n - 1) * n + j] = v[(n - 2) * n + j];
        }
        memcpy(u, v, sizeof(float) * n * n);
    }
}
