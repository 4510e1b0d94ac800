#if __has_include(<offset.h>)
#include <offset.h>
#else
#define OFFSET 1
#endif

int helper(int x);

int gained(int x) { return helper(x) + OFFSET; }
