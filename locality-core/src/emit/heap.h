/* All heap scratch of one call. A block is named by a number that is never used again, so a stale
   pointer is always told from a live one. Released blocks are kept for the next request. */
typedef struct lc_block {
    struct lc_block *next;
    size_t capacity;
    uint64_t id;
} lc_block;

typedef struct {
    lc_block *live, *spare;
    uint64_t last_id;
} lc_heap;

enum { LC_ALIGNMENT = 64 };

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

/* Storage for `count` items, named `heap->last_id`; NULL if it cannot be had. */
static __attribute__((noinline, unused, assume_aligned(LC_ALIGNMENT)))
void *lc_acquire(lc_heap *heap, int64_t count, size_t size, bool zeroed) {
    if (count < 0 || (uint64_t)count > (SIZE_MAX >> 2) / size) return NULL;
    size_t bytes = (size_t)count * size;
    lc_block *block = heap->spare;
    if (block) heap->spare = block->next;
    if (!block || block->capacity < bytes) {
        size_t total = sizeof(lc_block) + LC_ALIGNMENT + bytes;
        if (block) __builtin_free(block);
        block = zeroed ? __builtin_calloc(1, total) : __builtin_malloc(total);
        if (!block) return NULL;
        lc_prefer_huge_pages(block, total);
        block->capacity = bytes;
        zeroed = false;
    }
    block->id = ++heap->last_id;
    block->next = heap->live;
    heap->live = block;
    char *data = (char *)(block + 1);
    data += -(uintptr_t)data % LC_ALIGNMENT;
    return zeroed ? __builtin_memset(data, 0, bytes) : data;
}

/* The link to the live block of this name, or NULL. */
LC_INLINE lc_block **lc_find(lc_heap *heap, uint64_t id) {
    lc_block **link = &heap->live;
    while (*link && (*link)->id > id) link = &(*link)->next;
    return *link && (*link)->id == id ? link : NULL;
}

/* Whether the block was live. */
LC_INLINE bool lc_release(lc_heap *heap, uint64_t id) {
    lc_block **link = id ? lc_find(heap, id) : NULL;
    if (!link) return false;
    lc_block *block = *link;
    *link = block->next;
    block->next = heap->spare;
    heap->spare = block;
    return true;
}

LC_INLINE void lc_free_list(lc_block *block) {
    for (lc_block *next; block; block = next) {
        next = block->next;
        __builtin_free(block);
    }
}

LC_INLINE int lc_finish(lc_heap *heap, int status) {
    lc_free_list(heap->live);
    lc_free_list(heap->spare);
    return status;
}
