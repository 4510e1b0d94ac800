typedef T four __attribute__((vector_size(4 * sizeof(T)), aligned(1)));
void *calloc(__SIZE_TYPE__, __SIZE_TYPE__);
void free(void *);
float floorf(float), sqrtf(float), expf(float), sinf(float), logf(float), tanhf(float), roundf(float), fabsf(float);
long lrintf(float), lroundf(float);
static const unsigned char digits[16] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 200};
static int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }
static T larger(T a, T b) { return a > b ? a : b; }
static T limited(T v, T most) { if (v < 1) return 1; if (v > most) { if (v > 6) return 6; return most; } return v; }
static unsigned char byte(int v) { if ((unsigned)v > 255) { if (v < 0) return 0; if (v > 255) return 255; } return v; }
static int fold(int i, int n) { while (i < 0 || i >= n) i = i < 0 ? -1 - i : 2 * n - 1 - i; return i; }
static int mirrored(int i, int n, int edge) { if (i < 0) i = -i; else if (i >= n) i = 2 * n - i - edge; return i; }
static T steps(T v, int most) { for (int k = 0; k < most; k++) { if (v > 30) return (T)k; v = v * 2 + 1; } return v; }
static T halves(T *to, const T *from, int n) {
    if (n < 4) { for (int i = 0; i < n; i++) to[i] = from[i]; return n > 0 ? from[0] : 0; }
    T sum = halves(to, from, n / 2);
    sum += halves(to + n / 2, from + n / 2, n - n / 2);
    for (int i = 0; i < n / 2; i++) to[i] += to[i + n / 2];
    return sum;
}
