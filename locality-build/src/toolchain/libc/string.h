#pragma GCC system_header
#if __has_include_next(<string.h>)
#include_next <string.h>
#else
#include <stddef.h>
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
int memcmp(const void *, const void *, size_t), strcmp(const char *, const char *);
int strncmp(const char *, const char *, size_t);
size_t strlen(const char *);
#endif

/* The functions, in place of any checking macros. */
#undef memcpy
#undef memmove
#undef memset
#undef bzero
