#ifndef VECTOR_H
#define VECTOR_H

void softmax(float *x, int size);

static inline float vector_dot(const float *a, const float *b, int n)
{
    float sum = 0.0f;
    while (n-- > 0)
        sum += *a++ * *b++;
    return sum;
}

static inline int argmax(const float *x, int n)
{
    if (n <= 0)
        return -1;
    const float *best = x;
    for (const float *p = x + 1; p != x + n; ++p)
        if (*p > *best)
            best = p;
    return (int)(best - x);
}

#endif
