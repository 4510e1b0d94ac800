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

static void print_format(const char *text, int to_stderr) {
    for (; *text; text++) {
        if (*text == '%' && *++text != '%') __builtin_trap();
        if (to_stderr) fputc(*text, stderr); else putchar(*text);
    }
}
static void print_label(const char *text) {
    if (text && *text) fprintf(stderr, "%s: ", text);
}
int strncmp(const unsigned char *a, const unsigned char *b, size_t most) {
    for (size_t i = 0; i < most && (a[i] || b[i]); i++)
        if (a[i] != b[i]) return a[i] - b[i];
    return 0;
}

int strcmp(const unsigned char *a, const unsigned char *b) { return strncmp(a, b, -1); }

int toupper(int c) { return 'a' <= c && c <= 'z' ? c - 'a' + 'A' : c < -1 && c >= -128 ? c + 256 : c; }

int tolower(int c) { return 'A' <= c && c <= 'Z' ? c - 'A' + 'a' : c < -1 && c >= -128 ? c + 256 : c; }

static unsigned short character_classes(int c) {
    int upper = 'A' <= c && c <= 'Z', lower = 'a' <= c && c <= 'z', digit = '0' <= c && c <= '9';
    int alnum = upper | lower | digit, hexadecimal = digit || (alnum && (c | 32) <= 'f'), graph = ' ' < c && c < 127;
    int blank = c == ' ' || c == '\t', space = blank || ('\n' <= c && c <= '\r'), control = (0 <= c && c < ' ') || c == 127;
    return blank | control << 1 | (graph & !alnum) << 2 | alnum << 3 | upper << 8 | lower << 9 | (upper | lower) << 10
        | digit << 11 | hexadecimal << 12 | space << 13 | (graph || c == ' ') << 14 | graph << 15;
}

typedef struct { int quot, rem; } div_t;

div_t div(int a, int b) { return (div_t){a / b, a % b}; }

void qsort(char *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    char *merged = malloc(count * size);
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t start = 0; start < count; start += 2 * width) {
            size_t middle = start + width < count ? start + width : count;
            size_t end = middle + width < count ? middle + width : count;
            for (size_t to = start, a = start, b = middle; to < end; to++) {
                int is_first = b == end || (a < middle && compare(base + a * size, base + b * size) <= 0);
                memcpy(merged + to * size, base + (is_first ? a++ : b++) * size, size);
            }
        }
        memcpy(base, merged, count * size);
    }
    free(merged);
}

unsigned __builtin_rotateleft32(unsigned x, unsigned by) { return x << (by & 31) | x >> (-by & 31); }

unsigned __builtin_rotateright32(unsigned x, unsigned by) { return __builtin_rotateleft32(x, -by); }

typedef unsigned long long word;

word __builtin_rotateleft64(word x, word by) { return x << (by & 63) | x >> (-by & 63); }

word __builtin_rotateright64(word x, word by) { return __builtin_rotateleft64(x, -by); }
