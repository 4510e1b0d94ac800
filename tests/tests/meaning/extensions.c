#include <math.h>
static int plus(int x) { return x + 5; }
static void clear(int *p) { *p = 0; }
int other_name(int) __attribute__((alias("plus"))); PROBE(alias) { return other_name(n); }
static int by_reference(int) __attribute__((weakref("plus"))); PROBE(weakref) { return by_reference(n); }
const int five = 5; extern const int also_five __attribute__((alias("five"))); PROBE(object_alias) { return also_five; }
extern int absent(int) __attribute__((weak)); PROBE(weak) { return absent != 0; } // refused
double tan(double) __asm__("cos"); PROBE(label) { return 100 * tan(n); } // refused
static __attribute__((hot, nonnull, pure, unused, warn_unused_result)) int read(const int *p) { return *p; } PROBE(harmless) { return read(&n); }
PROBE(unknown) { int __attribute__((unheard_of)) a = n; return a; } // refused
PROBE(cleanup) { __attribute__((cleanup(clear))) int a = n; return a; } // refused
struct __attribute__((scalar_storage_order("big-endian"))) swapped { int v; }; PROBE(order) { union { struct swapped s; char c; } u = {{n}}; return u.c; } // refused: gcc
_Pragma("scalar_storage_order big-endian") struct turned { int v; }; _Pragma("scalar_storage_order default") PROBE(order_pragma) { union { struct turned s; char c; } u = {{n}}; return u.c; } // refused: gcc
PROBE(microsoft) { return sizeof(struct __attribute__((ms_struct)) { char a : 3; int b : 4; char c; }); }
_Pragma("ms_struct on") struct units { char a : 3; int b : 4; }; _Pragma("ms_struct off") PROBE(microsoft_pragma) { return sizeof(struct units); } // refused: clang
_Pragma("pack(push, outer, 2)") _Pragma("pack(push, 1)") _Pragma("pack(pop, outer)") struct after { char c; int i; }; PROBE(pack_label) { return sizeof(struct after); }
PROBE(modes) { typedef unsigned half __attribute__((mode(HI))); typedef float wide __attribute__((mode(DF))); return (half)n + sizeof(wide); }
static int lane(int v __attribute__((vector_size(16)))) { return v[2]; } PROBE(vector_parameter) { return lane((int __attribute__((vector_size(16)))){1, 2, n}); }
static float loose(float) __attribute__((optimize("fast-math"))); static float loose(float x) { return x / 3; } PROBE(fast_math) { return loose(n); } // refused: gcc
static __attribute__((optimize("Ofast"))) int whole(int x) { return x / 3; } PROBE(fast_integers) { return whole(n); }
static __attribute__((optimize("O3,unroll-loops,no-fast-math"))) float exact(float x) { return x / 3; } PROBE(exact_options) { return exact(n); }
_Pragma("GCC push_options") _Pragma("GCC optimize(\"-ffinite-math-only\")") PROBE(fast_pragma) { return isnan(n / 0.0f); } _Pragma("GCC pop_options") // refused: gcc
PROBE(reassociated) { _Pragma("clang fp reassociate(on)") return (n + 1e9f) - 1e9f; } // refused: clang
PROBE(contracted) { _Pragma("STDC FP_CONTRACT ON") return n * 0.1f + 1; } // refused: clang
PROBE(after_pragmas) { _Pragma("STDC FP_CONTRACT OFF") return n * 0.1f + 1; }
PROBE(loop_hint) { float s = 0; _Pragma("clang loop vectorize(enable)") _Pragma("omp simd reduction(+:s)") for (int i = 0; i < 100 + n; i++) s += i * 1e5f + 0.3f; return s; }
static int set_at_load[1] = {1}; static __attribute__((constructor)) void load(void) { clear(set_at_load); } PROBE(constructor) { return set_at_load[0]; } // refused
PROBE(constant) { return __builtin_constant_p(3) + 2 * __builtin_constant_p("a") + 4 * __builtin_constant_p(1.5 * 2) + 8 * __builtin_constant_p(n++); }
PROBE(expect) { int k = 0; return __builtin_expect(n + 2147483000, 0) * 4 + __builtin_expect(0.5, k++) + k; }
PROBE(payload) { union { double d; long long i; } u = {__builtin_nan("0x5")}; return u.i; } // refused
PROBE(part_of_whole) { struct point { int x, y; } p = {1, 2}, a[1] = {[0] = p, [0].x = n}; return a[0].y; } // refused
static int unrelated(project_int v) { return v; }
project_type table[] = {PROJECT_VALUES};
struct broken { project_int member; };
int dangling(int) __attribute__((alias("unrelated")));
