/* Each function in a loop that waits for its last result. */
#include <math.h>

#define RECURRENCE(name, T, value)                \
    T name(int n, const T *x) {                   \
        T last = 0.5;                             \
        for (int i = 0; i < n; i++) last = value; \
        return last;                              \
    }
#define BOTH(g, ...) RECURRENCE(g##_floats, float, g##f(__VA_ARGS__)) RECURRENCE(g##_doubles, double, g(__VA_ARGS__))

BOTH(exp, -x[i] * x[i] - last)
BOTH(exp2, -x[i] * x[i] - last)
BOTH(log, 2 + x[i] * x[i] + last)
BOTH(log2, 2 + x[i] * x[i] + last)
BOTH(pow, 2 + x[i] * x[i] + last, 0.3f)
BOTH(sin, 3 * x[i] + last)
BOTH(cos, 3 * x[i] + last)
