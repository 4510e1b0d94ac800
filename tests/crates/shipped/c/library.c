/* What C libraries spell differently, and what C leaves to the target. */
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sample.h>

void waves(const float *x, float *y, int n)
{
    for (int i = 0; i < n; i++) y[i] = expf(-x[i]) * sinf(GAIN * x[i]) + floorf(sqrtf(fabsf(x[i]))) + (int)lrintf(x[i]);
}

size_t heaviest(const sample *samples, size_t n)
{
    size_t best = 0;
    for (size_t i = 1; i < n; i++)
        if (isfinite(samples[i].weight) && samples[i].weight * samples[i].label > samples[best].weight) best = i;
    return best;
}

static int depth(int n) { return n <= 0 ? 0 : (depth(n - 1) * 3 + 1) % 1000; }

int mixed(const unsigned char *text, int n)
{
    assert(n > 0);
    if (n > 100000000) fprintf(stderr, "%d is long\n", n);
    char *copy = malloc(n);
    memcpy(copy, text, n);
    int sum = depth(n / 20) + __builtin_clzl((unsigned long)n) + (int)sizeof(long);
    for (int i = 0; i < n; i++) sum += copy[i] + !isalnum(text[i] & 127) + 2 * !ispunct(text[i] & 127) + toupper(text[i] & 127);
    free(copy);
    return sum;
}
