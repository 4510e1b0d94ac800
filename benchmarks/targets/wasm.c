/* The demo's view and the product, as generated and as clang builds their plain C, for `wasm.js` to time. */
#include "kernels.generated/gnu.h"
#include "kernels.generated/support.h"

void blur(const float *src, float *dst, int w, int h), product(const float *a, const float *b, float *c, int n);
int lcvendored_blur_channel_simd128(lc_context *, const lc_word *), lcvendored_product_fast_simd128(lc_context *, const lc_word *);

enum { N = 512, SIDE = 1000, PITCH = 3 * SIDE, BYTES = PITCH * SIDE };
static float a[N * N], b[N * N], c[N * N], src[SIDE * SIDE], dst[SIDE * SIDE];
static uint8_t photo[BYTES], blurred[BYTES];
static _Alignas(8) char arena[16 << 20], *next;

static void *allocate(size_t bytes, bool zeroed) {
    char *block = next;
    next += (bytes + 7) / 8 * 8;
    return zeroed ? __builtin_memset(block, 0, bytes) : block;
}

static void deallocate(void *block, size_t bytes) {}

/* Tests for overflow call this, which in a crate comes with Rust. */
unsigned __int128 __multi3(unsigned __int128 a, unsigned __int128 b) {
    uint64_t x = a, y = b, low = (uint32_t)x * (uint64_t)(uint32_t)y;
    uint64_t middle = (x >> 32) * (uint32_t)y + (low >> 32), other = (uint32_t)x * (y >> 32) + (uint32_t)middle;
    uint64_t high = (x >> 32) * (y >> 32) + (middle >> 32) + (other >> 32) + (uint64_t)(a >> 64) * y + x * (uint64_t)(b >> 64);
    return (unsigned __int128)high << 64 | x * y;
}

static int call(int function(lc_context *, const lc_word *), const lc_word *words) {
    static const lc_allocator allocator = {allocate, deallocate};
    next = arena;
    return function(&(lc_context){.allocator = &allocator}, words);
}

void reset(void) {
    for (int i = 0; i < N * N; i++) a[i] = i % 13 / 7.0f, b[i] = i % 11 / 3.0f, c[i] = 0;
    for (unsigned i = 0; i < BYTES; i++) photo[i] = i * i / 3, blurred[i] = 0;
}

unsigned digest(void) {
    unsigned sum = 0;
    for (int i = 0; i < sizeof c; i++) sum = sum * 31 + ((uint8_t *)c)[i];
    for (int i = 0; i < BYTES; i++) sum = sum * 31 + blurred[i];
    return sum;
}

int product_generated(void) {
    return call(lcvendored_product_fast_simd128, (lc_word[]){{a}, {.n = N * N}, {b}, {.n = N * N}, {c}, {.n = N * N}, {.i = N}});
}

void product_plain(void) { product(a, b, c, N); }

int view_generated(void) {
    lc_word words[] = {{photo}, {.n = BYTES}, {blurred}, {.n = BYTES}, {.i = SIDE}, {.i = SIDE}, {.i = PITCH}};
    return call(lcvendored_blur_channel_simd128, words);
}

void view_plain(void) {
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) src[y * SIDE + x] = photo[y * PITCH + 3 * x] * (float)(1.0 / 255);
    blur(src, dst, SIDE, SIDE);
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            float value = dst[y * SIDE + x] * 255;
            value = value > 0 ? value : 0;
            blurred[y * PITCH + 3 * x] = (int)__builtin_rintf(value < 255 ? value : 255);
        }
}
