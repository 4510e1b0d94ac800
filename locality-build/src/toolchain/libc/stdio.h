#pragma once
#pragma GCC system_header
#if __has_include_next(<stdio.h>)
#include_next <stdio.h>
#else
#include <stddef.h>
typedef struct __lc_file FILE;
extern FILE *stdout, *stderr;
int printf(const char *, ...), fprintf(FILE *, const char *, ...), fflush(FILE *);
int puts(const char *), putchar(int), fputs(const char *, FILE *), fputc(int, FILE *);
void perror(const char *);
#define EOF (-1)
#endif

/* One spelling for the streams, in place of each library's calls, members and arrays. */
#ifndef __GLIBC__
static __inline__ FILE *__lc_stdout(void) { return stdout; }
static __inline__ FILE *__lc_stderr(void) { return stderr; }
#undef stdout
#define stdout __lc_stdout()
#undef stderr
#define stderr __lc_stderr()
#endif
