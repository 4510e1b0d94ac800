/* One loop for each function of the list, of which `which` chooses one. */
#include <math.h>

#include "list.h"

#define LOOP(value) if (which == number++) for (int i = 0; i < n; i++) out[i] = value;
#define FLOAT_LOOP(name, function, CALL, low, high) LOOP(CALL(function##f, x[i], y[i]))
#define DOUBLE_LOOP(name, function, CALL, low, high) LOOP(CALL(function, x[i], y[i]))

void floats(int which, int n, const float *x, const float *y, float *out) {
    int number = 0;
    EACH_FUNCTION(FLOAT_LOOP)
}

void doubles(int which, int n, const double *x, const double *y, double *out) {
    int number = 0;
    EACH_FUNCTION(DOUBLE_LOOP)
}
