#pragma once
#pragma GCC system_header
#if __has_include_next(<ctype.h>)
#include_next <ctype.h>
#endif

/* The "C" locale, in place of each library's own tables. */
#ifndef __GLIBC__
static __inline__ int __lc_isdigit(int __c) { return __c >= '0' && __c <= '9'; }
static __inline__ int __lc_isupper(int __c) { return __c >= 'A' && __c <= 'Z'; }
static __inline__ int __lc_islower(int __c) { return __c >= 'a' && __c <= 'z'; }
static __inline__ int __lc_isalpha(int __c) { return __lc_isupper(__c) || __lc_islower(__c); }
static __inline__ int __lc_isalnum(int __c) { return __lc_isalpha(__c) || __lc_isdigit(__c); }
static __inline__ int __lc_isxdigit(int __c) { return __lc_isdigit(__c) || ((__c | 32) >= 'a' && (__c | 32) <= 'f'); }
static __inline__ int __lc_isblank(int __c) { return __c == ' ' || __c == '\t'; }
static __inline__ int __lc_isspace(int __c) { return __c == ' ' || (__c >= '\t' && __c <= '\r'); }
static __inline__ int __lc_iscntrl(int __c) { return (__c >= 0 && __c < ' ') || __c == 127; }
static __inline__ int __lc_isgraph(int __c) { return __c > ' ' && __c < 127; }
static __inline__ int __lc_isprint(int __c) { return __c >= ' ' && __c < 127; }
static __inline__ int __lc_ispunct(int __c) { return __lc_isgraph(__c) && !__lc_isalnum(__c); }
static __inline__ int __lc_tolower(int __c) { return __lc_isupper(__c) ? __c + 32 : __c; }
static __inline__ int __lc_toupper(int __c) { return __lc_islower(__c) ? __c - 32 : __c; }

#undef isdigit
#define isdigit __lc_isdigit
#undef isupper
#define isupper __lc_isupper
#undef islower
#define islower __lc_islower
#undef isalpha
#define isalpha __lc_isalpha
#undef isalnum
#define isalnum __lc_isalnum
#undef isxdigit
#define isxdigit __lc_isxdigit
#undef isblank
#define isblank __lc_isblank
#undef isspace
#define isspace __lc_isspace
#undef iscntrl
#define iscntrl __lc_iscntrl
#undef isgraph
#define isgraph __lc_isgraph
#undef isprint
#define isprint __lc_isprint
#undef ispunct
#define ispunct __lc_ispunct
#undef tolower
#define tolower __lc_tolower
#undef toupper
#define toupper __lc_toupper
#endif
