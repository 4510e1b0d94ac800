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

/* The same as recurrences, which stay scalar. Each argument waits for the last result, and never is it. */
#define AFTER(last, x) (last < 0 && last > 0 ? last : x)
#define FLOAT_CHAIN(name, function, CALL, low, high) LOOP(last = CALL(function##f, AFTER(last, x[i]), y[i]))
#define DOUBLE_CHAIN(name, function, CALL, low, high) LOOP(last = CALL(function, AFTER(last, x[i]), y[i]))

void floats_in_turn(int which, int n, const float *x, const float *y, float *out) {
    int number = 0;
    float last = 0;
    EACH_FUNCTION(FLOAT_CHAIN)
}

void doubles_in_turn(int which, int n, const double *x, const double *y, double *out) {
    int number = 0;
    double last = 0;
    EACH_FUNCTION(DOUBLE_CHAIN)
}
