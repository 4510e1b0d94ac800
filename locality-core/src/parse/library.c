typedef __typeof__(sizeof 0) size_t;

double frexp(double x, int *exponent) {
    int e = x != 0 && __builtin_isfinite(x) ? ilogb(x) + 1 : 0;
    *exponent = e;
    return scalbn(x, -e);
}

float frexpf(float x, int *exponent) { return frexp(x, exponent); }

double modf(double x, double *whole) {
    *whole = trunc(x);
    return copysign(__builtin_isinf(x) ? 0 : x - trunc(x), x);
}

float modff(float x, float *whole) {
    *whole = truncf(x);
    return copysignf(__builtin_isinf(x) ? 0 : x - truncf(x), x);
}

void sincos(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }

void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }

size_t strlen(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}

int memcmp(const unsigned char *a, const unsigned char *b, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        if (a[i] != b[i]) return a[i] - b[i];
    return 0;
}

static void print_string(const char *text, int to_stderr) {
    for (; *text; text++)
        if (to_stderr) fputc(*text, stderr);
        else putchar(*text);
}

int strncmp(const unsigned char *a, const unsigned char *b, size_t most) {
    for (size_t i = 0; i < most && (a[i] || b[i]); i++)
        if (a[i] != b[i]) return a[i] - b[i];
    return 0;
}

int strcmp(const unsigned char *a, const unsigned char *b) { return strncmp(a, b, -1); }

int toupper(int c) { return 'a' <= c && c <= 'z' ? c - 'a' + 'A' : c < -1 && c >= -128 ? c + 256 : c; }

int tolower(int c) { return 'A' <= c && c <= 'Z' ? c - 'A' + 'a' : c < -1 && c >= -128 ? c + 256 : c; }

typedef struct { int quot, rem; } div_t;

div_t div(int a, int b) { return (div_t){a / b, a % b}; }
