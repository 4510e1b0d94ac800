/* Matrix products, their chains and rank-k updates. */

/* C = alpha A B + beta C */
void gemm(int m, int n, int p, double alpha, double beta, const double a[restrict m][p],
          const double b[restrict p][n], double c[restrict m][n])
{
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++)
            c[i][j] *= beta;
        for (int k = 0; k < p; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += alpha * a[i][k] * b[k][j];
    }
}

/* C += A B */
void matmul(int m, int n, int p, const float *restrict a, const float *restrict b, float *restrict c)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < p; k++)
                c[i * n + j] += a[i * p + k] * b[k * n + j];
}

/* A dense layer, Y = max(X W^T + bias, 0), on rows with leading dimensions. */
void dense(int m, int n, int p, const float *restrict x, int ldx, const float *restrict w, int ldw,
           const float *restrict bias, float *restrict y, int ldy)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = bias[j];
            for (int k = 0; k < p; k++)
                sum += x[i * ldx + k] * w[j * ldw + k];
            y[i * ldy + j] = sum > 0 ? sum : 0;
        }
}

/* T = A B, then D = T C */
void chain(int n, const double a[restrict n][n], const double b[restrict n][n],
           const double c[restrict n][n], double t[restrict n][n], double d[restrict n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            t[i][j] = 0;
            for (int k = 0; k < n; k++)
                t[i][j] += a[i][k] * b[k][j];
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            d[i][j] = 0;
            for (int k = 0; k < n; k++)
                d[i][j] += t[i][k] * c[k][j];
        }
}

/* The lower triangle of C = alpha A A^T + beta C */
void syrk(int n, int p, double alpha, double beta, const double a[restrict n][p], double c[restrict n][n])
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++)
            c[i][j] *= beta;
        for (int k = 0; k < p; k++)
            for (int j = 0; j <= i; j++)
                c[i][j] += alpha * a[i][k] * a[j][k];
    }
}

/* The lower triangle of C += A B^T + B A^T */
void syr2k(int n, int p, const double *restrict a, const double *restrict b, double *restrict c)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < p; k++)
            for (int j = 0; j <= i; j++)
                c[i * n + j] += a[i * p + k] * b[j * p + k] + b[i * p + k] * a[j * p + k];
}

/* C = A B, where only the lower triangle of the symmetric A is stored. */
void symm(int m, int n, const double a[restrict m][m], const double b[restrict m][n], double c[restrict m][n])
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            double below = 0;
            for (int k = 0; k < i; k++) {
                c[k][j] += a[i][k] * b[i][j];
                below += a[i][k] * b[k][j];
            }
            c[i][j] = below + a[i][i] * b[i][j];
        }
}

/* Multiplies the last mode of the tensor X by C, in place. */
void mode_product(int m, int n, int p, double x[restrict m][n][p], const double c[restrict p][p],
                  double row[restrict p])
{
    for (int r = 0; r < m; r++)
        for (int q = 0; q < n; q++) {
            for (int j = 0; j < p; j++) {
                row[j] = 0;
                for (int k = 0; k < p; k++)
                    row[j] += x[r][q][k] * c[k][j];
            }
            for (int j = 0; j < p; j++)
                x[r][q][j] = row[j];
        }
}

/* C[i][j] = the sum over k and l of A[i][k][l] B[l][j][k] */
void contraction(int n, int p, const float *restrict a, const float *restrict b, float *restrict c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < p; k++)
                for (int l = 0; l < p; l++)
                    sum += a[(i * p + k) * p + l] * b[(l * n + j) * p + k];
            c[i * n + j] = sum;
        }
}
