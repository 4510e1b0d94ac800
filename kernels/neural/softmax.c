#include <math.h>

#include "vector.h"

void softmax(float *x, int size)
{
    float top = x[0];
    for (int i = 1; i < size; i++)
        if (x[i] > top)
            top = x[i];
    float sum = 0.0f;
    for (int i = 0; i < size; i++) {
        x[i] = expf(x[i] - top);
        sum += x[i];
    }
    for (int i = 0; i < size; i++)
        x[i] /= sum;
}
