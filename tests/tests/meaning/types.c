#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>
#define KIND(x) _Generic(x, _Bool: 1, char: 2, signed char: 3, unsigned char: 4, short: 5, unsigned short: 6, int: 7, \
    unsigned: 8, long: 9, unsigned long: 10, long long: 11, unsigned long long: 12, float: 13, double: 14, \
    long double: 15, char *: 16, const char *: 17, int *: 18, const int *: 19, volatile int *: 20, void *: 21, \
    const void *: 22, int **: 23, int *const *: 24, int (*)[2]: 25, const int (*)[2]: 26, float _Complex: 27, default: 0)
#define K2(a, b) (KIND(a) * 32LL + KIND(b))
#define K4(a, b, c, d) (K2(a, b) * 1024 + K2(c, d))
#define SAME __builtin_types_compatible_p
#define S4(a, b, c, d) (a * 8 + b * 4 + c * 2 + d)
enum colour { RED, GREEN }; enum sign { DOWN = -1, UP }; enum big { BIG = 1LL << 40 };
typedef const int fixed; typedef int two[2];
struct box { int one, many[2]; const char *name; unsigned low : 4; };
static int one(int x) { return x + 1; }
static int two_more(int x) { return x + 2; }
static long widen(int x) { return x; }
PROBE(chars) { char a = n; signed char b = n; unsigned char c = n; return K4(a, b, c, +a); }
PROBE(longs) { long a = n; long long b = n; unsigned long c = n; return K4(a, b, c, (int64_t)n); }
PROBE(literals) { return K4(1L, 1LL, 4294967296, 0x80000000) * 1024 + K2('a', 0xffffffffL); }
PROBE(more_literals) { return K4(1UL, 1.0L, "s", 1.0f); }
PROBE(sums) { return K4(1L + 1, 1L + 1LL, 1UL + 1LL, 1U + 1L); }
PROBE(shifts) { return K4(1L << 1LL, 1 << 1L, -(long)n, ~(char)n); }
PROBE(sizes) { int a[2]; return K4(sizeof n, a - a, offsetof(struct box, name), strlen("a")); }
PROBE(choices) { return K4(n ? 1L : 1, n ? 1L : 1LL, n ? (char)1 : (char)2, (n, (char)n)); }
PROBE(assignments) { long a = 0; char c = 0; return K4(a = n, a++, c += 1, --c); }
PROBE(calls) { return K4(widen(n), labs(n), llabs(n), lrint(n)) * 1024 + K2(__builtin_expect(n, 0), ({ (long)n; })); }
PROBE(pointers) { int a = 0, *p = &a, *const q = p; fixed b = 1; return K4(&a, &b, &p, &q); }
PROBE(arrays) { two a = {0}; const two b = {0}; return K4(a, b, &a, &b); }
PROBE(members) { struct box a = {0}; const struct box *b = &a; return K4(&a.one, &b->one, b->many, b->name) * 32 + KIND((*b).many); }
PROBE(qualified) { volatile int v = 0; const int c = 1; return K4(&v, v, c, (const int)n); }
PROBE(merged) { int *p = 0; const int *c = 0; void *v = 0; return K4(n ? p : c, n ? p : NULL, n ? c : v, n ? NULL : c); }
PROBE(enums) { enum colour c = RED; enum sign s = UP; return K4(c, s, RED, (enum big)n) * 32 + KIND(BIG); }
PROBE(own_enum) { enum colour c = RED; enum other { OTHER }; return _Generic(c, enum other: 1, enum colour: 2); }
PROBE(inferred) { long a = n; const char c = 1; __auto_type b = a + 1; __typeof__(c) d = 2; __auto_type e = c; return K4(b, &d, &e, d); }
PROBE(chosen_function) { long long a = n; return _Generic(a, long: one, default: two_more)(a); }
PROBE(function) { return _Generic(one, int (*)(long): 1, long (*)(int): 2, int (*)(int): 3, default: 4); }
PROBE(promoted_field) { struct box a = {0}; return K2(a.low + 0, +a.low); }
PROBE(field) { struct box a = {0}; return KIND(a.low); } // refused
PROBE(same_numbers) { return S4(SAME(long, long long), SAME(char, signed char), SAME(const int, int), SAME(size_t, unsigned long)); }
PROBE(same_pointers) { return S4(SAME(int *, const int *), SAME(int *const, int *), SAME(int[], two), SAME(int[3], two)); }
PROBE(same_enums) { return S4(SAME(enum colour, unsigned), SAME(enum colour, int), SAME(enum sign, int), SAME(double, long double)); }
PROBE(same_functions) { return S4(SAME(int (*)(), int (*)(int)), SAME(int (*)(), int (*)(char)), SAME(__typeof__(one), int(const int)), SAME(void (*)(two), void (*)(int *))); }
PROBE(is_array) { int a[2], *p = a; return SAME(__typeof__(a), __typeof__(&a[0])) * 2 + SAME(__typeof__(p), __typeof__(&p[0])); }
PROBE(hidden_tag) { struct box; struct box *p; struct box { char c; } b = {n}; p = &b; return sizeof *p + p->c; }
const int outer = 4;
PROBE(hidden_local) { int outer = n; { extern const int outer; return outer; } }
PROBE(one_address) { const int *p = &outer, *q = &outer; return p == q; }
PROBE(whole_long_double) { return (long long)1234567890123456789.0L; } // refused
