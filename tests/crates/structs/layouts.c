#include <point.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

double sum(const point_t *p) { return (double)p->x + p->y + p->count; }

typedef uint32_t loose __attribute__((aligned(1)));
typedef float wide __attribute__((aligned(16)));
typedef float floats __attribute__((vector_size(16)));
struct header { uint8_t type; loose length; uint8_t flag; uint64_t id; };
struct spaced { float a; wide b; floats c; float _Complex z; size_t n; double many[40]; };
struct __attribute__((packed)) tight { char c; float x; struct spaced inner; };
double fields(const struct header *h, struct spaced s, const struct tight *t) {
    return h->length + h->id + s.b + s.c[1] + __imag__ s.z + s.n + t[1].x;
}

typedef enum { LOW, HIGH = 3 } level;
struct flags { unsigned a : 3; int b : 11; bool on : 1; level level : 2; char between; int : 4; uint64_t c : 30; };
struct flags next(struct flags f) { f.a++, f.b--, f.on = !f.on, f.level = HIGH, f.c *= 2; return f; }

struct tagged { enum { WHOLE, PART } kind; union { int whole; float part; }; struct { char r, g; } colour; };
float value(const struct tagged *t) { return (t->kind == WHOLE ? t->whole : t->part) + t->colour.g; }

struct list { const float *values; struct list *next; struct hidden *rest; float (*apply)(float); };
float first(const struct list *list) { return list->apply(list->next->values[0]); }
