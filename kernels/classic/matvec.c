/* y = a x, for a row-major matrix. */
void matvec(const float *a, const float *x, float *y, int rows, int cols)
{
    for (int i = 0; i < rows; i++) {
        float dot = 0.0f;
        for (int j = 0; j < cols; j++)
            dot += a[i * cols + j] * x[j];
        y[i] = dot;
    }
}
