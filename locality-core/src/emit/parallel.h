/* Runs the iterations of a loop from `first` up to `last`. */
typedef int lc_part(lc_context *context, lc_heap *heap, const void *shared, int64_t first, int64_t last);

typedef struct {
    lc_context *context;
    lc_part *part;
    const void *shared;
    int64_t start, end, step, iterations, parts;
    long status;
} lc_team;

/* More parts than threads, so that uneven iterations still balance. */
enum { LC_PARTS_PER_THREAD = 8 };

/* Sets a status that is still 0, and tells whether it was. */
#ifdef LC_GNU
enum { LC_HAS_ATOMICS = 1 };
LC_INLINE bool lc_is_first(long *status, long value) {
    return __atomic_compare_exchange_n(status, &(long){0}, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
#elif defined _MSC_VER
enum { LC_HAS_ATOMICS = 1 };
long _InterlockedCompareExchange(long volatile *place, long value, long expected);
LC_INLINE bool lc_is_first(long *status, long value) { return !_InterlockedCompareExchange(status, value, 0); }
#else
enum { LC_HAS_ATOMICS = 0 };
LC_INLINE bool lc_is_first(long *status, long value) { return (*status = value); }
#endif

static void lc_run_part(void *data, size_t number) {
    lc_team *team = data;
    int64_t k = (int64_t)number, each = team->iterations / team->parts, extra = team->iterations % team->parts;
    int64_t first = team->start + (k * each + (k < extra ? k : extra)) * team->step;
    int64_t last = k + 1 == team->parts ? team->end : first + (each + (k < extra)) * team->step;
    lc_context own = {.allocator = team->context->allocator};
    lc_scratch *scratch = team->context->scratch;
    lc_heap heap = lc_start_from(own.allocator, scratch && number < scratch->part_count ? &scratch->parts[number] : NULL);
    /* A parallel loop inside this one runs as one part, on the spare blocks of this. */
    lc_scratch inner = {NULL, &heap.spare, 1};
    own.scratch = heap.kept ? &inner : NULL;
    int status = lc_finish(&heap, team->part(&own, &heap, team->shared, first, last));
    if (status && lc_is_first(&team->status, status)) {
        lc_fail(team->context, status, own.subject, own.place);
        team->context->needed = own.needed;
        team->context->given = own.given;
    }
}

static int lc_parallel(lc_context *context, lc_part *part, const void *shared, int64_t start, int64_t end, int64_t step) {
    if (start >= end) return 0;
    lc_team team = {context, part, shared, start, end, step, (end - start - 1) / step + 1, 1, 0};
    if (LC_HAS_ATOMICS && context->parallel_for && context->threads > 1 && team.iterations > 1) {
        int64_t most = (int64_t)context->threads * LC_PARTS_PER_THREAD;
        team.parts = team.iterations < most ? team.iterations : most;
        context->parallel_for((size_t)team.parts, lc_run_part, &team);
    } else {
        lc_run_part(&team, 0);
    }
    return (int)team.status;
}
