#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A delay line that can be resized, and misused. */
typedef struct line {
    int length, at;
    float *samples;
    float (*shape)(float);
} line;

static float same(float x) { return x; }
static float squared(float x) { return x * x; }

line *line_create(int length)
{
    if (length < 1) return NULL;
    line *l = calloc(1, sizeof *l);
    l->length = length;
    l->samples = calloc(length, sizeof(float));
    l->shape = same;
    return l;
}

line *line_squaring(void)
{
    line *l = line_create(1);
    l->shape = squared;
    return l;
}

void line_run(line *l, const float *in, float *out, int n)
{
    for (int i = 0; i < n; i++) {
        out[i] = l->shape(l->samples[l->at]);
        l->samples[l->at] = in[i];
        l->at = (l->at + 1) % l->length;
    }
}

void line_resize(line *l, int length)
{
    l->samples = realloc(l->samples, length * sizeof(float));
    for (int i = 0; i < length; i++) l->samples[i] = 0;
    l->length = length;
    l->at = 0;
}

int line_length(const line *l) { return l->length; }
const float *line_rest(const line *l) { return l->samples + l->at; }
void line_lie(line *l, int length) { l->length = length; }
void line_release(line *l) { free(l->samples); }

void line_destroy(line *l)
{
    free(l->samples);
    free(l);
}

/* A cascade of second-order sections on interleaved stereo, with the caller's coefficients. */
typedef struct { int stages; const int16_t *coefficients; int16_t history[4][2][4]; } cascade;

int cascade_init(cascade *c, const int16_t *coefficients, int stages)
{
    memset(c, 0, sizeof *c);
    c->coefficients = coefficients;
    c->stages = stages;
    return stages > 4 ? -1 : 0;
}

void cascade_tune(cascade *c, const int16_t *coefficients) { c->coefficients = coefficients; }

void cascade_run(cascade *c, int16_t *frames, int count)
{
    int32_t *wide = malloc(2 * count * sizeof *wide);
    for (int i = 0; i < 2 * count; i++) wide[i] = frames[i];
    for (int s = 0; s < c->stages; s++)
        for (int side = 0; side < 2; side++) {
            const int16_t *k = c->coefficients + 5 * s;
            int16_t *h = c->history[s][side];
            for (int i = 0; i < count; i++) {
                int32_t x = wide[2 * i + side];
                int32_t y = ((int64_t)k[0] * x + k[1] * h[0] + k[2] * h[1] + k[3] * h[2] + k[4] * h[3]) >> 14;
                y = y > 32767 ? 32767 : y < -32768 ? -32768 : y;
                h[1] = h[0], h[0] = x, h[3] = h[2], h[2] = y;
                wide[2 * i + side] = y;
            }
        }
    for (int i = 0; i < 2 * count; i++) frames[i] = wide[i];
    free(wide);
}

/* State in globals alone. */
unsigned seed;
static int calls = 10;

void dice_seed(unsigned first) { seed = first; }

unsigned dice_roll(void)
{
    static unsigned last[2];
    seed = seed * 3 + last[calls++ & 1];
    return last[calls & 1] = seed;
}

/* A list, each of whose nodes is an allocation. */
typedef struct node { int value; struct node *next; } node;
typedef struct { node *top; int *log; int logged; } stack;

int stack_open(stack **made, int *log)
{
    *made = calloc(1, sizeof **made);
    (*made)->log = log;
    return 0;
}

void stack_push(stack *s, int value)
{
    node *n = malloc(sizeof *n);
    *n = (node){value, s->top};
    s->top = n;
}

int stack_pop(stack *s)
{
    node *n = s->top;
    int value = n->value;
    s->top = n->next;
    free(n);
    return value;
}

int stack_sum(const stack *s)
{
    int sum = 0;
    for (const node *n = s->top; n; n = n->next) sum += n->value;
    return sum;
}

stack *stack_close(stack *s)
{
    while (s->top) s->log[s->logged++] = stack_pop(s);
    free(s);
    return NULL;
}

/* A transform of mixed radix, whose leaves each get a copy. `stages` has a radix and a length for each level. */
static const int *stages;

void radix_plan(const int *given) { stages = given; }

static void radix_stage(int *out, const int *in, int hop, const int *stage)
{
    int radix = stage[0], m = stage[1];
    if (m == 1)
        for (int k = 0; k < radix; k++) out[k] = in[k * hop];
    else
        for (int k = 0; k < radix; k++) radix_stage(out + k * m, in + k * hop, hop * radix, stage + 2);
    switch (radix) {
    case 2: for (int i = 0; i < m; i++) out[i] -= out[i + m]; break;
    case 3: for (int i = 0; i < m; i++) out[i] += out[i + m] - 2 * out[i + 2 * m]; break;
    default: for (int i = 0; i < m; i++) out[i] += radix;
    }
}

void radix_run(int *out, const int *in) { radix_stage(out, in, 1, stages); }

/* Weights in groups that share a scale, whose usual widths each get a version. */
static int group;

void groups_open(int width) { group = width; }

void groups_apply(float *y, const int8_t *w, const float *scales, const int8_t *x, int rows, int n)
{
    for (int r = 0; r < rows; r++) {
        float sum = 0;
        for (int j = 0; j <= n - group; j += group) {
            int dot = 0;
            for (int k = 0; k < group; k++) dot += w[r * n + j + k] * x[j + k];
            sum += dot * scales[(r * n + j) / group];
        }
        y[r] = sum;
    }
}

/* Butterflies of two halves that may overlap, whose parts are stored one at a time. */
static int half;

void pairs_open(int given) { half = given; }

void pairs_cross(float *z, int n)
{
    for (int i = 0; i < n; i++) {
        float *a = z + 2 * i, *b = a + 2 * half, re = b[0], im = b[1];
        b[0] = a[0] - im;
        b[1] = a[1] - re;
        a[0] += im;
        a[1] += re;
    }
}
