/* Where there is no C library, nothing is printed. */
#ifndef __has_include
#include <stdio.h>
#elif __has_include(<stdio.h>)
#include <stdio.h>
#else
#define fprintf(...) ((void)0)
#endif
