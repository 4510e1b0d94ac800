#pragma GCC system_header
#if __has_include_next(<stdlib.h>)
#include_next <stdlib.h>
#elif !defined EXIT_SUCCESS
#include <stddef.h>
typedef struct { int quot, rem; } div_t;
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), *aligned_alloc(size_t, size_t), free(void *);
void abort(void), exit(int), qsort(void *, size_t, size_t, int (*)(const void *, const void *));
int abs(int);
long labs(long);
long long llabs(long long);
div_t div(int, int);
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#endif
