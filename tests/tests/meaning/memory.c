#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
typedef uint32_t loose __attribute__((aligned(1)));
typedef struct { float x, y, z; } triple __attribute__((aligned(16)));
struct header { uint8_t kind; loose length; uint8_t flag; uint64_t id; };
struct entry { int32_t id; double value; };
struct node { char tag; float *data; int count; };
struct mixed { uint8_t a : 4; uint16_t b : 4; uint32_t c; };
static const struct { uint8_t a : 3, b : 5; uint16_t c; float d; } table[] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
static const uint8_t bytes[32] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24};
static void *checked(size_t size) { void *p = size ? malloc(size) : 0; if (!p) abort(); return p; }
PROBE(typedef_lowers) { struct header h; memcpy(&h, bytes, sizeof h); return h.length + h.id; }
PROBE(typedef_raises) { struct body { float mass; triple at; }; return sizeof(struct body) * 100 + offsetof(struct body, at.y); }
PROBE(before_keyword) { __attribute__((packed)) struct { char c; int i; } a; _Alignas(32) struct { int i; } b; return sizeof a * 100 + sizeof b; }
PROBE(greatest_alignment) { struct { char c; _Alignas(2) _Alignas(16) char d; } a; return sizeof a; }
PROBE(alignments) { return _Alignof(double) * 1000 + __alignof__(double) * 100 + _Alignof(struct entry) * 10 + _Alignof(loose); }
PROBE(object_alignment) { _Alignas(32) int a; struct header h; struct entry e; return __alignof__(a) * 1000 + __alignof__(h.length) * 100 + __alignof__(e.value) * 10 + __alignof__(__typeof__(a)); }
PROBE(wide_member) { struct entry e[2]; memcpy(e, bytes, 2 * 12); return sizeof e + e[1].id; }
PROBE(pointer_size) { return sizeof(void *) * 1000 + sizeof(struct node) * 10 + offsetof(struct node, count); }
PROBE(rows) { float x[2] = {3, n}, **rows = checked(2 * sizeof *rows); rows[0] = x, rows[1] = x + 1; return *rows[n & 1]; }
PROBE(nodes) { float x = n; size_t size = 2 * sizeof(struct node); struct node *a = malloc(size), b[2] = {{1, &x, 2}, {3, &x, 4}}; memcpy(a, b, size); return a[1].count + *a[1].data; }
PROBE(counted_names) { static const char *const names[] = {"a", "b", "c"}; int sum = 0; for (int i = 0; i < sizeof names / sizeof *names; i++) sum += *names[i]; return sum; }
PROBE(both_uses) { size_t size = sizeof(struct node); struct node *a = malloc(size); a->data = 0; return size; } // refused: i686 arm
PROBE(first_byte) { uint32_t w[2] = {0x01020304 + n, 5}; return ((uint8_t *)w)[n & 3]; }
PROBE(high_word) { union { double d; uint32_t w[2]; } u = {n + 0.1}; return u.w[0]; }
PROBE(stored_half) { static const uint32_t w[2] = {0x01020304, 0x05060708}; return ((const uint16_t *)w)[n & 3] + ((const uint8_t *)w)[n & 7]; }
PROBE(field_of_word) { union { uint32_t w[2]; struct mixed m; } u = {{0x12345678u * n, 0}}; return u.m.a * 16 + u.m.b; }
PROBE(constant_table) { return table[n & 1].a + 8 * table[n & 1].b + 256 * table[n & 1].c + table[n & 1].d + 65536 * ((const uint8_t *)table)[n & 3]; }
PROBE(whole_field) { struct { char c; unsigned long long all : 64; int sign : 32; } s = {1, -1ull / 3 * n, n}; s.sign--; return s.all + s.sign; }
PROBE(characters) { char c = 200 + n; return c + 'ab' + '\xff'; }
