#include <stdlib.h>

void product(const float *a, const float *b, float *c, int n)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

/* Each stage after the first reads what the last one wrote. */
void cascade(const float *src, float *dst, int stages, int n)
{
    const float *in = src;
    for (int s = 0; s < stages; s++) {
        float y = 0;
        for (int i = 0; i < n; i++) dst[i] = y = y + 0.5f * (in[i] - y);
        in = dst;
    }
}

/* Blocks of several sizes, of which one is freed while another is live. */
int juggle(int scratch)
{
    int n = scratch, *a = calloc(n, sizeof *a), *b = calloc(2 * n, sizeof *b);
    int seen = a[n - 1]++ + b[n]++;
    free(a);
    int *c = calloc(10 * n, sizeof *c);
    return seen + c[n]++ + b[n];
}

int depth(int n) { return n <= 0 ? 0 : (depth(n - 1) * 3 + 1) % 1000; }

int large_locals(int at)
{
    int a[16000], b[16000];
    for (int i = 0; i < 16000; i++) a[i] = i, b[i] = 2 * i;
    return a[at] + b[at];
}

/* A call that fails a guard goes through every version, each with this array. */
int smaller_local(const int *x, int n)
{
    int a[7800];
    for (int i = 0; i < n; i++) a[i] = x[i];
    return a[a[0]];
}
