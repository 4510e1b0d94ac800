#ifndef REAL
#define REAL int
#endif
typedef REAL real;
typedef struct point { real x, y; COUNT count; } point_t;
