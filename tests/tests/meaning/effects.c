#include <math.h>
#include <stdarg.h>
#include <stdio.h>
typedef struct { const unsigned char *at; unsigned seed; float gain, level; int count, out[8]; } state;
static const unsigned char input[] = {1, 2, 3, 4, 5, 6, 7, 8};
#define START state s = {input, n, 2, 1}; float x[2] = {3, n};
static int get(state *s) { return *s->at++; }
static unsigned next(unsigned *seed) { return *seed = *seed * 1103515245 + 12345; }
static float uniform(unsigned *seed) { return (next(seed) >> 8) / 16777216.0f + 1e-3f; }
static float decay(state *s) { return s->level *= 0.5f; }
static float twice(const float *x) { float t[1] = {*x}; return t[0] += t[0]; }
static float noisy(const float *x, float *state) { return -x[0] + (*state += 1); }
static int bump(int *p) { return ++*p; }
static int pair(int a, int b) { return 10 * a + b; }
PROBE(big_endian) { START return get(&s) << 8 | get(&s); }
PROBE(little_endian) { START return get(&s) + get(&s) * 256 + (get(&s) << 16); }
PROBE(dither) { START return 1000 * (uniform(&s.seed) - uniform(&s.seed)); }
PROBE(triangle) { START return 1000 * (uniform(&s.seed) + uniform(&s.seed) + uniform(&s.seed) - 1.5f); }
PROBE(normal) { START return 1000 * (sqrt(-2 * log(uniform(&s.seed))) * cos(6.28 * uniform(&s.seed))); }
PROBE(appended) { START s.out[s.count++] = get(&s); s.out[s.count++] = get(&s); return s.out[0] * 10 + s.out[1]; }
PROBE(other_array) { START return 1000 * (-x[1] + uniform(&s.seed)); }
PROBE(other_member) { START return 1000 * (-s.gain + decay(&s)); }
PROBE(other_parameter) { START return noisy(x, &s.level); }
PROBE(other_state) { unsigned a = n, b = 1; return -next(&a) + next(&b); }
PROBE(no_effect) { START return -twice(x) + twice(x); }
PROBE(variable_last) { return n + bump(&n); }
PROBE(variable_first) { return n - bump(&n); }
PROBE(subscript) { int a[3] = {0}, k = 0; a[k] = bump(&k); a[k] += bump(&k); return a[0] * 100 + a[1] * 10 + a[2]; }
PROBE(arguments) { return pair(bump(&n), bump(&n)); }
PROBE(negated) { return -bump(&n) + 2 * bump(&n); } // refused: gcc
PROBE(designated) { struct { int a, b; } p = {.b = bump(&n), .a = bump(&n)}; return p.a - p.b; } // refused
PROBE(replaced) { int a[] = {[0] = bump(&n), [0] = 1}; return a[0] + n; } // refused
static void say_list(const char *format, va_list values) { vprintf(format, values); }
static void say(int level, const char *format, ...) { va_list values; va_start(values, format); printf("%d: ", level); say_list(format, values); va_end(values); }
PROBE(printed) { char name[] = {'a' + (n & 1), 0}; say(1, "%d %s %s %.2f %lld%%\n", n, "text", name, 0.5f * n, 1LL << 40); say(2, "%c\n", 'x'); return 0; }
PROBE(chosen_format) { say(3, n ? "all %%\n" : "none\n"); return 0; }
