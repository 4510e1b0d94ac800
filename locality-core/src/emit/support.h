#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LC_INLINE static inline __attribute__((always_inline, unused))
#define LC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For a minimum or maximum. clang 22 notes the range of a private function's arguments from the
   branch that calls it, and keeps that note when it folds the branch into a clamp, which loses
   the clamp. It infers nothing of a function that is marked as used. */
#ifdef __clang__
#define LC_EXTREME LC_INLINE __attribute__((used))
#else
#define LC_EXTREME LC_INLINE
#endif

/* clang 22 takes `x >= 0 ? (double)x : 0` for a maximum, which turns -0 into 0. It cannot where
   the zero in the test is a variable. */
#ifdef __clang__
static float lc_zero_f32 __attribute__((used));
static double lc_zero_f64 __attribute__((used));
#endif

/* LC_INDEPENDENT stands before a loop in which no iteration touches memory that another writes,
   and LC_FEW before one that is too short to unroll or vectorise. */
#ifdef __clang__
#define LC_INDEPENDENT
#define LC_FEW _Pragma("clang loop unroll(disable) vectorize(disable)")
#define LC_STAY_SCALAR (void)0
#define LC_PERMUTE(lanes, a, ...) __builtin_shufflevector(a, a, __VA_ARGS__)
#define LC_SHUFFLE(lanes, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LC_INDEPENDENT _Pragma("GCC ivdep")
#define LC_FEW _Pragma("GCC unroll 1")
#define LC_STAY_SCALAR ({ __asm__(""); })
#define LC_PERMUTE(lanes, a, ...) __builtin_shuffle(a, (lanes){__VA_ARGS__})
#define LC_SHUFFLE(lanes, a, b, ...) __builtin_shuffle(a, b, (lanes){__VA_ARGS__})
#endif
#define LC_BYTES(address, count) (*(struct { char bytes[count]; } *)(address))

typedef union { void *p; size_t n; int64_t i; uint64_t u; float f; double d; } lc_word;

typedef struct {
    void *(*allocate)(size_t bytes, bool zeroed);
    void (*deallocate)(void *block, size_t bytes);
} lc_allocator;

/* The lists of blocks that outlive a call: its own, and one for each part of a parallel loop. */
typedef struct lc_block lc_block;
typedef struct {
    lc_block *own, **parts;
    size_t part_count;
} lc_scratch;

typedef struct lc_context {
    void (*parallel_for)(size_t count, void (*task)(void *data, size_t k), void *data);
    size_t threads;
    const lc_allocator *allocator;
    lc_scratch *scratch;
    const char *subject;
    const char *place;
    int64_t needed, given;
} lc_context;

enum {
    LC_OUT_OF_BOUNDS = 1, LC_OVERLAP, LC_OVERFLOW, LC_DIVISION, LC_ASSERTION, LC_ABORT,
    LC_ALLOCATION, LC_MISSING_RETURN, LC_INVALID_POINTER, LC_STACK
};

/* `offset` and `end` count scalars, of which `group` make one element. */
static __attribute__((cold, noinline, unused))
void lc_record(lc_context *context, const char *subject, const char *place, int64_t offset, int64_t end, int64_t group) {
    int64_t element = offset / group - (offset % group < 0);
    context->subject = subject;
    context->place = place;
    context->needed = element < INT64_MAX ? element + 1 : element;
    context->given = end / group;
}

/* These are inline so that the compiler sees a status that is not 0. */
LC_INLINE int lc_fail(lc_context *context, int kind, const char *subject, const char *place) {
    lc_record(context, subject, place, -1, 0, 1);
    return kind;
}

LC_INLINE int lc_out_of_bounds(lc_context *context, const char *subject, const char *place,
                               int64_t offset, int64_t end, int64_t group) {
    lc_record(context, subject, place, offset, end, group);
    return LC_OUT_OF_BOUNDS;
}
