/* Notes which elements the untouched original reads and writes.
 *
 * The original is compiled with -fsanitize=thread, which calls a hook at every access. These hooks
 * stand in for that sanitizer's library. */
#include <string.h>

enum { READ_FIRST = 1, WRITTEN = 2 };

typedef struct { const char *start; size_t bytes, element_bytes; unsigned char *marks; } lc_region;

static _Thread_local struct { const lc_region *first, *end; } regions;

void lc_watch(const lc_region *watched, size_t count)
{
    regions.first = watched;
    regions.end = count ? watched + count : watched;
}

static inline void note(const void *address, size_t bytes, int mark)
{
    for (const lc_region *region = regions.first, *last = regions.end; region != last; region++) {
        size_t offset = (size_t)address - (size_t)region->start;
        if (offset >= region->bytes || bytes == 0)
            continue;
        size_t end = bytes < region->bytes - offset ? offset + bytes : region->bytes;
        for (size_t k = offset / region->element_bytes; k * region->element_bytes < end; k++)
            if (mark == WRITTEN || !region->marks[k])
                region->marks[k] |= mark;
        return;
    }
}

#define HOOKS(bytes)                                                                     \
    void __tsan_read##bytes(void *at) { note(at, bytes, READ_FIRST); }                   \
    void __tsan_write##bytes(void *at) { note(at, bytes, WRITTEN); }                     \
    void __tsan_unaligned_read##bytes(void *at) { note(at, bytes, READ_FIRST); }         \
    void __tsan_unaligned_write##bytes(void *at) { note(at, bytes, WRITTEN); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)

void __tsan_read_range(void *at, size_t bytes) { note(at, bytes, READ_FIRST); }
void __tsan_write_range(void *at, size_t bytes) { note(at, bytes, WRITTEN); }
void __tsan_init(void) {}
void __tsan_func_entry(void *caller) { (void)caller; }
void __tsan_func_exit(void) {}

/* clang calls these three itself. For gcc, macros rename the calls. */
void *__tsan_memmove(void *to, const void *from, size_t bytes)
{
    note(from, bytes, READ_FIRST);
    note(to, bytes, WRITTEN);
    return memmove(to, from, bytes);
}

void *__tsan_memcpy(void *to, const void *from, size_t bytes)
{
    return __tsan_memmove(to, from, bytes);
}

void *__tsan_memset(void *to, int byte, size_t bytes)
{
    note(to, bytes, WRITTEN);
    return memset(to, byte, bytes);
}
