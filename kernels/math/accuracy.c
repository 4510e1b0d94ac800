/* Measures versions of a math function against a more precise one. It is no kernel: the tests and the
   benchmark compile it after `list.h`, and hand it versions of the kernels of `functions.c`. */
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef union { const void *p; int64_t i; } word;
typedef int version(void *context, const word *words);

/* The worst error in ULP, with its arguments; and how many results had other bits than the first version's. */
typedef struct { double error, x, y; int64_t unlike; } finding;

enum { BATCH = 2045 };

typedef struct {
    const char *name;
    long double (*precise)(long double x, long double y);
    int is_binary;
    double low, high;
} function;

#define PRECISE(name, f, CALL, low, high) \
    static long double f##_##CALL(long double x, long double y) { return CALL(f##l, x, y); }
#define ENTRY(name, f, CALL, low, high) {name, f##_##CALL, #CALL[0] == 'T', low, high},
EACH_FUNCTION(PRECISE)
static const function functions[] = {EACH_FUNCTION(ENTRY)};

static const double specials[] = {
    0, INFINITY, NAN, 1, 2, 3, 0.5, 1.5, 10, 0x1p-149, 0x1p-126, 0x1.fffffep127, 0x1p-1074, 0x1p-1022,
    0x1.fffffffffffffp1023, 0x1p23 + 1, 0x1p24, 0x1p52 + 1, 0x1p53,
    /* The float and the double that are nearest to a multiple of pi / 2. */
    0x1.f37c8ap95, 0x1.6ac5b262ca1ffp849,
};
enum { SPECIALS = 2 * sizeof specials / sizeof *specials };

static double special(int64_t k) { return k % 2 ? -specials[k % SPECIALS / 2] : specials[k % SPECIALS / 2]; }

static uint64_t next(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static double between(uint64_t *state, double low, double high) { return low + (high - low) * (next(state) >> 11) * 0x1p-53; }

/* Any bits, usual values, and those near 0, 1 and multiples of pi / 2, where sums cancel. */
static double argument(uint64_t *state, const function *f, int kind, int is_single) {
    union { uint64_t bits; float single; double wide; } any = {next(state)};
    switch (kind % 8) {
    case 0: return is_single ? any.single : any.wide;
    case 1: return between(state, f->low, f->high);
    case 2: return between(state, f->low, f->high) / 7;
    case 3: return between(state, -1, 1) / (1 << any.bits % 30);
    case 4: return 1 + between(state, -1, 1) / (1 << any.bits % 30);
    case 5: return (next(state) >> (34 + any.bits % 28)) * 1.57079632679489661923132169163975144L;
    default: return between(state, -2, 2);
    }
}

/* A wrong zero, infinity or NaN counts as infinitely far. */
static double ulps(double found, long double exact, int is_single) {
    double rounded = is_single ? (float)exact : (double)exact;
    if (isnan(found) || isnan(rounded)) return isnan(found) && isnan(rounded) ? 0 : INFINITY;
    if (!signbit(found) != !signbit(rounded)) return INFINITY;
    if (exact == 0 || isinf(found) || isinf(rounded)) return found == rounded ? 0 : INFINITY;
    union { double unit; uint64_t bits; } power = {rounded};
    power.bits &= 0x7ffull << 52;
    double unit = fmax(power.unit > fabsl(exact) ? power.unit / 2 : power.unit, is_single ? 0x1p-126 : 0x1p-1022);
    return fabsl(found - exact) / unit * (is_single ? 0x1p23 : 0x1p52);
}

static void call(version *run, int which, int64_t count, const void *x, const void *y, void *out) {
    word words[] = {{.i = which}, {.i = count}, {x}, {.i = count}, {y}, {.i = count}, {out}, {.i = count}, {0}};
    int64_t context[16] = {0};
    if (run(context, words)) __builtin_trap();
}

/* Tries every pair of special values, and then seeded arguments, in batches of one kind and mixed ones. The
   first version takes them one at a time, so that scalar code is what the others are compared with. */
static void sample(int which, int is_single, int64_t inputs, int count, version **versions, finding *findings) {
    const function *f = &functions[which];
    uint64_t state = 1;
    for (int64_t batch = 0; batch * BATCH < inputs; batch++) {
        double xs[BATCH], ys[BATCH], out[BATCH], first[BATCH];
        float single_xs[BATCH], single_ys[BATCH], single_out[BATCH];
        long double exact[BATCH];
        for (int i = 0; i < BATCH; i++) {
            int kind = batch % 9 ? batch % 9 : i;
            xs[i] = argument(&state, f, kind, is_single);
            ys[i] = f->is_binary ? argument(&state, f, i % 2 ? kind : i / 2, is_single) : 0;
            /* Results all over the range magnify the error of the logarithm, and negative bases need whole powers. */
            if (f->precise == pow_TWO && i % 4 < 2) ys[i] = between(&state, -1, 1) * (is_single ? 150 : 1075) / log2(fabs(xs[i]));
            if (f->precise == pow_TWO && i % 16 == 2) ys[i] = between(&state, -140, 140);
            if (f->precise == pow_TWO && xs[i] < 0 && i % 8) ys[i] = rint(ys[i]);
            if (batch == 0 && i < SPECIALS * SPECIALS) xs[i] = special(i), ys[i] = special(i / SPECIALS);
            if (is_single) xs[i] = single_xs[i] = xs[i], ys[i] = single_ys[i] = ys[i];
            exact[i] = f->precise(xs[i], ys[i]);
        }
        for (int k = 0; k < count; k++) {
            for (int at = 0, run = k ? BATCH : 1; at < BATCH; at += run) {
                if (is_single) call(versions[k], which, run, single_xs + at, single_ys + at, single_out + at);
                else call(versions[k], which, run, xs + at, ys + at, out + at);
            }
            for (int i = 0; i < BATCH; i++) {
                double found = is_single ? single_out[i] : out[i], error = ulps(found, exact[i], is_single);
                /* C fixes the result for these arguments. */
                int is_fixed = xs[i] == 0 || isinf(xs[i]) || (f->is_binary && (ys[i] == 0 || isinf(ys[i])));
                if (is_fixed && error > 0.5) error = INFINITY;
                if (k == 0) first[i] = found;
                findings[k].unlike += !isnan(found) && memcmp(&found, &first[i], sizeof found);
                if (error > findings[k].error) findings[k] = (finding){error, xs[i], ys[i], findings[k].unlike};
            }
        }
    }
}

static int64_t bits_of(double x) { return (union { double number; int64_t bits; }){x}.bits; }
static double number_of(int64_t bits) { return (union { int64_t bits; double number; }){bits}.number; }

/* Whether any result may be further off than `error`. Unlike `ulps`, this is vectorised. */
static int may_exceed(double error, int count, const float *found, const double *exact) {
    int64_t any = 0;
    for (int i = 0; i < count; i++) {
        double own = found[i], wanted = exact[i], rounded = (float)wanted;
        double power = number_of(bits_of(wanted) & 0x7ffll << 52), unit = power > 0x1p-126 ? power : 0x1p-126;
        double miss = own == rounded ? 0 : own * rounded > 0 && unit < 0x1p128 ? fabs(own - wanted) : INFINITY;
        int64_t wrong = miss < error * 0x1p-23 * unit ? 0 : -1;
        any |= own != own && wanted != wanted ? 0 : wrong | ((bits_of(own) ^ bits_of(wanted)) & INT64_MIN);
    }
    return any != 0;
}

/* Tries every `float` against `precise`, which takes `double`. Errors below 1/2 are not told apart. */
static void exhaust(int which, version *precise, int count, version **versions, finding *findings) {
    enum { RUN = 1024 };
    for (int k = 0; k < count; k++) findings[k].error = 0.5;
    for (uint64_t start = 0; start >> 32 == 0; start += RUN) {
        union { uint32_t bits[RUN]; float numbers[RUN]; } xs;
        double wide[RUN], exact[RUN];
        float out[RUN];
        for (uint32_t i = 0; i < RUN; i++) xs.bits[i] = (uint32_t)start + i;
        for (int i = 0; i < RUN; i++) wide[i] = xs.numbers[i];
        call(precise, which, RUN, wide, wide, exact);
        for (int k = 0; k < count; k++) {
            call(versions[k], which, RUN, xs.numbers, xs.numbers, out);
            if (!may_exceed(findings[k].error, RUN, out, exact)) continue;
            for (int i = 0; i < RUN; i++) {
                double error = ulps(out[i], exact[i], 1);
                if (error > findings[k].error) findings[k] = (finding){error, wide[i], 0, 0};
            }
        }
    }
}

/* Gives the name of the function, or NULL past the last. With `precise`, it tries every `float` if the function
   takes one argument. Otherwise it tries so many inputs. */
const char *measure(int which, int is_single, int64_t inputs, version *precise, int count, version **versions,
                    finding *findings) {
    if (which >= (int)(sizeof functions / sizeof *functions)) return 0;
    if (precise && !functions[which].is_binary) exhaust(which, precise, count, versions, findings);
    else sample(which, is_single, inputs, count, versions, findings);
    return functions[which].name;
}
