/* Numbered blocks of memory that outlive the call: the rows of a table, or the state of a handle.
   A released block leaves the table at once, but its memory stays until the call has ended. */
typedef struct {
    void *start;
    size_t bytes;
    uint32_t number;
    uint16_t family; /* 0 for a row, whose table has one family */
    bool is_owned;
} lc_member;

typedef struct lc_blocks {
    const lc_member *members; /* in the order of their numbers */
    size_t count;
    /* Zeroed memory, or NULL. A number of 0 asks for the next member of the family. */
    void *(*acquire)(struct lc_blocks *blocks, uint32_t number, uint32_t family, size_t bytes);
    bool (*release)(struct lc_blocks *blocks, uint32_t number);
} lc_blocks;

LC_INLINE lc_member lc_member_of(const lc_blocks *blocks, int64_t number, uint32_t family) {
    size_t low = 0, high = blocks->count;
    if ((uint64_t)number < high && blocks->members[number].number == number) high = low = (size_t)number;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (blocks->members[middle].number < number) low = middle + 1;
        else high = middle;
    }
    if (low == blocks->count) return (lc_member){0};
    lc_member found = blocks->members[low];
    return found.number == number && (!found.family || found.family == family) ? found : (lc_member){0};
}

/* Memory is padded to whole elements. */
LC_INLINE int64_t lc_member_length(lc_member member, size_t size) {
    return (int64_t)((member.bytes + size - 1) / size);
}

LC_INLINE void *lc_keep(lc_blocks *blocks, uint32_t number, uint32_t family, int64_t count, size_t size) {
    if (count < 0 || (uint64_t)count > (SIZE_MAX >> 2) / size) return NULL;
    return blocks->acquire(blocks, number, family, (size_t)count * size);
}
