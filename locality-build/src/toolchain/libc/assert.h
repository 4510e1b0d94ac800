#pragma GCC system_header
#if __has_include_next(<assert.h>)
#include_next <assert.h>
#else
#ifndef static_assert
#define static_assert _Static_assert
static __inline__ void __assert_fail(void) { __builtin_trap(); }
#endif
#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) ((condition) ? (void)0 : __assert_fail())
#endif
#endif
