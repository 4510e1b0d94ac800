/* All heap scratch of one call. A block is named by a number that is never used again, so a stale
   pointer is always told from a live one. Released blocks are kept for the next request. */
struct lc_block {
    lc_block *next;
    size_t allocated; /* With this header. Rust reads these two members to free the block. */
    uint64_t id;
    size_t rank; /* Spare blocks lie in this order: that of their making, in a Scratch. */
};

typedef struct {
    lc_block *live, *spare;
    uint64_t last_id;
    const lc_allocator *allocator;
    lc_block **kept; /* Where the blocks go after the call, or NULL to free them. */
    size_t last_rank;
} lc_heap;

enum { LC_ALIGNMENT = 64, LC_OVERHEAD = sizeof(lc_block) + LC_ALIGNMENT };

/* A fresh mapping takes a fault for each page, which costs more than a pass over it. */
#ifdef __linux__
int madvise(void *start, size_t bytes, int advice);
LC_INLINE void lc_prefer_huge_pages(void *start, size_t bytes) {
    enum { HUGE_PAGE = 2 << 20, ADVICE = 14 };
    size_t skipped = -(uintptr_t)start % HUGE_PAGE;
    if (bytes >= 2 * HUGE_PAGE) madvise((char *)start + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, ADVICE);
}
#else
#define lc_prefer_huge_pages(start, bytes)
#endif

LC_INLINE lc_heap lc_start_from(const lc_allocator *allocator, lc_block **kept) {
    lc_heap heap = {NULL, kept ? *kept : NULL, 0, allocator, kept, 0};
    for (lc_block *block = heap.spare; block; block = block->next) heap.last_rank = block->rank;
    return heap;
}

LC_INLINE lc_heap lc_start(const lc_context *context) {
    return lc_start_from(context->allocator, context->scratch ? &context->scratch->own : NULL);
}

/* Takes a spare block of this size, if there is one. A Scratch gives the oldest that fits, so a
   call that is repeated makes the same choices and finds every block again. */
LC_INLINE lc_block *lc_reuse(lc_heap *heap, size_t bytes) {
    lc_block **link = &heap->spare;
    while (heap->kept && *link && (*link)->allocated - LC_OVERHEAD < bytes) link = &(*link)->next;
    lc_block *block = *link;
    if (!block) return NULL;
    *link = block->next;
    if (block->allocated - LC_OVERHEAD >= bytes) return block;
    heap->allocator->deallocate(block, block->allocated);
    return NULL;
}

/* Storage for `count` items, named `heap->last_id`; NULL if it cannot be had. */
static LC_ATTRIBUTES(noinline, unused, assume_aligned(LC_ALIGNMENT))
void *lc_acquire(lc_heap *heap, int64_t count, size_t size, bool zeroed) {
    if (count < 0 || (uint64_t)count > (SIZE_MAX >> 2) / size) return NULL;
    size_t bytes = (size_t)count * size;
    lc_block *block = lc_reuse(heap, bytes);
    if (!block) {
        /* With powers of two, the blocks that a Scratch outgrows add up to less than the last. */
        size_t capacity = heap->kept ? LC_ALIGNMENT : bytes;
        while (capacity < bytes) capacity *= 2;
        block = heap->allocator->allocate(LC_OVERHEAD + capacity, zeroed);
        if (!block) return NULL;
        block->allocated = LC_OVERHEAD + capacity;
        block->rank = heap->kept ? ++heap->last_rank : 0;
        lc_prefer_huge_pages(block, block->allocated);
        zeroed = false;
    }
    block->id = ++heap->last_id;
    block->next = heap->live;
    heap->live = block;
    char *data = (char *)(block + 1);
    data += -(uintptr_t)data % LC_ALIGNMENT;
    return zeroed ? lc_memset(data, 0, bytes) : data;
}

/* The link to the live block of this name, or NULL. */
LC_INLINE lc_block **lc_find(lc_heap *heap, uint64_t id) {
    lc_block **link = &heap->live;
    while (*link && (*link)->id > id) link = &(*link)->next;
    return *link && (*link)->id == id ? link : NULL;
}

/* Moves the live block behind `link` among the spare ones. */
LC_INLINE void lc_retire(lc_heap *heap, lc_block **link) {
    lc_block *block = *link, **place = &heap->spare;
    *link = block->next;
    while (*place && (*place)->rank < block->rank) place = &(*place)->next;
    block->next = *place;
    *place = block;
}

/* Whether the block was live. */
LC_INLINE bool lc_release(lc_heap *heap, uint64_t id) {
    lc_block **link = id ? lc_find(heap, id) : NULL;
    if (link) lc_retire(heap, link);
    return link != NULL;
}

LC_INLINE int lc_finish(lc_heap *heap, int status) {
    while (heap->live) lc_retire(heap, &heap->live);
    if (heap->kept) *heap->kept = heap->spare;
    for (lc_block *block = heap->kept ? NULL : heap->spare, *next; block; block = next) {
        next = block->next;
        heap->allocator->deallocate(block, block->allocated);
    }
    return status;
}
