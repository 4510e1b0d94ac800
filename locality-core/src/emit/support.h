/* The calling convention, and how a call fails. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
    LC_ALLOCATION, LC_MISSING_RETURN, LC_INVALID_POINTER, LC_STACK,
    LC_HANDED_OVER = -1 /* Never leaves a file. */
};

/* `offset` and `end` count scalars, of which `group` make one element. */
static LC_ATTRIBUTES(cold, noinline, unused)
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
