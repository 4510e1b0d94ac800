/* Vector operations with increments, in the manner of translated Fortran. */
#include <complex.h>
#include <math.h>
#include <stddef.h>

typedef long blasint;

/* y += alpha x. A negative increment walks its vector from the far end. */
int axpy(blasint n, double alpha, double *x, blasint incx, double *y, blasint incy)
{
    blasint i, ix = 0, iy = 0, m;

    if (n <= 0) return 0;
    if (alpha == 0.0) return 0;
    if (incx == 1 && incy == 1)
        goto contiguous;

    if (incx < 0) ix = (1 - n) * incx;
    if (incy < 0) iy = (1 - n) * incy;
    for (i = 0; i < n; ++i) {
        y[iy] += alpha * x[ix];
        ix += incx;
        iy += incy;
    }
    return 0;

contiguous:
    m = n % 4;
    for (i = 0; i < m; ++i)
        y[i] += alpha * x[i];
    for (; i < n; i += 4) {
        y[i] += alpha * x[i];
        y[i + 1] += alpha * x[i + 1];
        y[i + 2] += alpha * x[i + 2];
        y[i + 3] += alpha * x[i + 3];
    }
    return 0;
}

float dot(int n, const float *x, int incx, const float *y, int incy)
{
    double sum = 0.0;
    int i = 0, ix = 0, iy = 0;
    while (i < n) {
        sum += x[ix] * y[iy];
        ix += incx;
        iy += incy;
        i++;
    }
    return (float)sum;
}

/* Scalars come by reference and arrays count from 1. */
void rotate_(const int *count, double *x, double *y, const double *c, const double *s)
{
    int i, last;
    double t;

    --x;
    --y;
    last = *count;
    for (i = 1; i <= last; ++i) {
        t = *c * x[i] + *s * y[i];
        y[i] = *c * y[i] - *s * x[i];
        x[i] = t;
    }
}

/* The Euclidean norm, scaled so that no square overflows. */
double norm(size_t n, const double *x, size_t incx)
{
    double scale = 0.0, squares = 1.0;
    for (const double *end = x + n * incx; x < end; x += incx) {
        if (*x == 0.0)
            continue;
        double size = fabs(*x);
        if (scale < size) {
            squares = 1.0 + squares * (scale / size) * (scale / size);
            scale = size;
        } else {
            squares += (size / scale) * (size / scale);
        }
    }
    return scale * sqrt(squares);
}

/* The position, from 1, of the largest magnitude. */
int largest(int n, const float *x, int incx)
{
    if (n < 1 || incx <= 0)
        return 0;
    int best = 0;
    float most = fabsf(x[0]);
    for (int i = 1, ix = incx; i < n; i++, ix += incx)
        if (fabsf(x[ix]) > most) {
            best = i;
            most = fabsf(x[ix]);
        }
    return best + 1;
}

double _Complex conjugate_dot(int n, const double _Complex *x, const double _Complex *y)
{
    double _Complex sum = 0;
    for (int i = 0; i < n; i++)
        sum += conj(x[i]) * y[i];
    return sum;
}
