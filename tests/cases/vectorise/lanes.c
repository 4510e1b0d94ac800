/* One loop for each thing that the vectoriser does. `n` takes every tail length. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <stdint.h>

void arithmetic(const float *x, const double *d, float *y, double *e, int *k, float a, int n) {
    for (int i = 0; i < n; i++) y[i] = sqrtf(fabsf(x[i])) / a - x[i] * (float)i;
    for (int i = 0; i < n; i++) e[i] = d[i] * x[i] + k[i];
    for (int i = 0; i < n; i++) k[i] = (k[i] >> (i & 7)) + k[i] / 7 + (k[i] > 3) - (int)(x[i] * 1e9f);
    for (int i = 0; i < n; i++) y[i] += 0.1 * y[i];
}

void rounding(const float *x, const double *d, float *y, double *e, int n) {
    for (int i = 0; i < n; i++) {
        float v = 4 * x[i];
        y[5 * n + i] = floorf(v) + 2 * ceilf(v);
    }
    for (int i = 0; i < n; i++) y[i] = roundf(4 * x[i]);
    for (int i = 0; i < n; i++) y[n + i] = rintf(4 * x[i]);
    for (int i = 0; i < n; i++) y[2 * n + i] = copysignf(fminf(fmaxf(x[i], 0), 0.5f), x[n - 1 - i]);
    for (int i = 0; i < n; i++) e[i] = trunc(9 * d[i]) + round(d[i]);
}

void narrowing(const float *x, uint8_t *a, int8_t *b, uint16_t *c, int16_t *d, uint32_t *e, int n) {
    for (int i = 0; i < n; i++) {
        float v = fabsf(x[i]);
        a[i] = (uint8_t)rintf(v * 250);
        b[i] = (int8_t)(x[i] * 120);
        c[i] = (uint16_t)(v * 60000);
        d[i] = (int16_t)rintf(x[i] * 30000);
        e[i] = (uint32_t)(v * 4e9f);
    }
}

void widening(const uint8_t *a, const int8_t *b, const uint16_t *c, const int16_t *d, float *y, double *e, int n) {
    for (int i = 0; i < n; i++) y[i] = a[i] + 0.5f * b[i] + (int8_t)(c[i] + d[i]);
    for (int i = 0; i < n; i++) e[i] = a[i] * 0.1 + d[i];
}

void branches(const float *x, const float *z, float *y, float *w, int *k, int n) {
    for (int i = 0; i < n; i++)
        if (x[i] > 0) y[i] = z[i] * x[i];
    for (int i = 0; i < n; i++) {
        float v = x[i];
        if (v < -0.5f) { v = -v; k[i] = 1; } else if (v < 0.5f && z[i] > 0) { v *= v; k[i] = 2; } else k[i] = i;
        w[i] = n > 20 ? v : z[i];
    }
    for (int i = 0; i < n; i++)
        if (x[i] < 0.25f) w[2 * i] = x[i];
}

void strides(const float *x, const double *d, float *y, float *z, double *e, int n) {
    for (int i = 0; i < n; i++) y[3 * i] = x[2 * i] + x[3 * i + 1] * x[4 * i] - x[7 * i];
    for (int i = 0; i < n; i++) z[2 * (n - 1 - i)] = x[3 * (n - 1 - i)];
    for (int i = 0; i < n; i++) e[4 * i] = d[2 * i] - d[3 * i];
}

void records(const float *x, float *y, double *e, int n) {
    for (int i = 0; i < n; i++) {
        float re = y[2 * i], im = y[2 * i + 1];
        y[2 * i] = re * x[2 * i] - im * x[2 * i + 1];
        y[2 * i + 1] = re * x[2 * i + 1] + im * x[2 * i];
    }
    for (int i = 0; i < n; i++)
        for (int c = 0; c < 3; c++) e[3 * i + c] = e[3 * i + 2 - c] * 2 + 1;
}

void channels(const uint8_t *p, const int16_t *s, float *y, uint8_t *a, uint8_t *b, uint8_t *c, int16_t *t, int n) {
    for (int i = 0; i < n; i++) y[i] = p[2 * i] + 0.5f * p[3 * i] - p[4 * i + 1] + s[2 * i];
    for (int i = 0; i < n; i++) y[n + i] = 0.5f * p[5 * i] + s[3 * i] + p[n - 1 - i];
    for (int i = 0; i < n; i++) {
        a[2 * i] = p[3 * i] + p[3 * i + 2];
        b[3 * i] = p[3 * i + 1] * 3;
        c[4 * i] = p[i];
        t[2 * i] = s[i] - p[i];
    }
}

void pixels(const uint8_t *p, uint8_t *rgb, uint8_t *rgba, int16_t *stereo, int n) {
    for (int i = 0; i < n; i++) {
        for (int c = 0; c < 3; c++) rgb[3 * i + c] = p[4 * i + 2 - c] + c;
        for (int c = 0; c < 4; c++) rgba[4 * i + c] ^= p[3 * i + c % 3];
        stereo[2 * i] = p[i] - 128;
        stereo[2 * i + 1] = -stereo[2 * i];
    }
}

void scattered(const float *x, const uint8_t *at, const float *table, float *y, int inc, int n) {
    for (int i = 0; i < n; i++) y[i] = sqrtf(fabsf(x[i * inc] + table[at[i]])) / table[255];
}

void extremes(const float *x, const double *d, float *y, double *e, int n) {
    float low = x[0], high = x[0], last = 0.5f, top = 0;
    double least = 0;
    for (int i = 0; i < n; i++) {
        if (x[i] < low) low = x[i];
        if (x[i] > high) high = x[i];
    }
    for (int i = 0; i < n; i++) last = last < fabsf(x[i]) * x[n + i] ? last : fabsf(x[i]) * x[n + i];
    for (int i = 0; i < n; i++) top = fmaxf(top, x[i] > 0 ? -x[i] : x[i] * 0);
    for (int i = 0; i < n; i++) least = d[i] * d[i] * d[n + i] * 0 <= least ? d[i] * d[i] * d[n + i] * 0 : least;
    y[0] = low, y[1] = high, y[2] = last, y[3] = top, e[0] = least;
}

void integer_sums(const int *k, const float *x, const uint8_t *p, int64_t *out, int n) {
    int sum = 5, count = 0, most = -3;
    unsigned bits = 1;
    int64_t total = 0;
    uint8_t darkest = 200;
    for (int i = 0; i < n; i++) {
        sum += k[i] * 3;
        if (x[i] > 0) count++;
        if (k[i] > most) most = k[i];
    }
    for (int i = 0; i < n; i++) {
        bits ^= k[i];
        if (p[3 * i] < darkest) darkest = p[3 * i];
    }
    for (int i = 0; i < n; i++) total -= k[i];
    out[0] = sum, out[1] = count, out[2] = most, out[3] = bits, out[4] = total, out[5] = darkest;
}

float in_order(const float *x, float *y, int n) {
    float sum = 0, level = 0, last = 0;
    for (int i = 0; i < n; i++) sum += sqrtf(fabsf(x[i])) / (x[i] * x[i] + 1);
    for (int i = 0; i < n; i++) {
        level = 0.5f * level + x[i] / 3;
        y[i] = sqrtf(fabsf(level));
    }
    for (int i = 0; i < n; i++) y[n + i] = last = x[i] * 2;
    return sum + last;
}

void rows(const float *a, const double *b, const uint8_t *p, const float *x, float *y, double *e, int n) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[i * n + k] * x[k] + p[i * n + k];
        y[i] = sum;
    }
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int k = 0; k < n; k++) e[i * n + k] = sum += b[i * n + k];
    }
}

void taps(const float *x, const float *h, float *y, int n) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < n / 4; k++) sum += x[i + k] * h[k];
        y[i] = sum;
    }
}

void borders(const float *x, float *y, float *z, float *w, int n) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = -2; k <= 2; k++) {
            int at = i + k;
            if (at < 0) at = 0;
            if (at > n - 1) at = n - 1;
            sum += x[at];
        }
        y[i] = sum;
    }
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = -n / 8; k <= n / 8; k++)
            if (i + k >= 0 && i + k < n) sum += x[i + k];
        z[i] = sum;
    }
    for (int i = 0; i < n; i++) w[i] = x[(i + 1) % n] - x[(i + n - 1) % n] + (i == 0 ? 1 : x[i - 1]);
}

void searches(const float *x, const double *d, const int *k, int64_t *at, float *y, int n) {
    float best = 0, beside = 7;
    double least = 0.5;
    int first = -1, last = -1, most = 0;
    int64_t place = 0;
    for (int i = 0; i < n; i++)
        if (fabsf(x[i]) > best) { best = fabsf(x[i]); first = i; beside = x[n + i]; }
    for (int i = 0; i < n; i++)
        if (d[i] <= least) { least = d[i]; last = i; }
    for (int i = 0; i < n; i++)
        if (k[i] % 5 > most) { most = k[i] % 5; place = i; }
    at[0] = first, at[1] = last, at[2] = place, y[0] = best, y[1] = beside, y[2] = least;
}

void complex_numbers(const float complex *a, const float complex *b, float complex *c, float complex *d, int n) {
    for (int i = 0; i < n; i++) c[i] += a[i] * b[i];
    for (int i = 0; i < n; i++) d[i] = cexpf(a[i]) / b[i];
}

void in_memory(const float *x, float *y, float *range, float *z, int n) {
    for (int i = 0; i < n; i++) {
        float w[3];
        for (int k = 0; k < 3; k++) w[k] = x[i + k];
        for (int a = 0; a < 2; a++)
            for (int b = a + 1; b < 3; b++)
                if (w[b] < w[a]) { float t = w[a]; w[a] = w[b]; w[b] = t; }
        y[i] = w[1];
    }
    for (int i = 0; i < n; i++) range[0] = x[i] < range[0] ? x[i] : range[0];
    float low = x[0], high = x[1], peak = 0;
    for (int i = 0; i < n; i++) {
        if (x[i] < low) low = x[i];
        else if (x[i] > high) high = x[i];
    }
    for (int i = 0; i < n; i++) {
        z[i] = -z[i];
        if (z[i] > peak) peak = z[i];
    }
    range[1] = low, range[2] = high, range[3] = peak;
}

void conversions(const float *x, const float *table, const int *k, float *y, int *q, int64_t *r, int n) {
    for (int i = 0; i < n; i++) y[i] = x[i / 2] * table[i % 2] + table[9];
    for (int i = 0; i < n; i++) y[n + i] = sqrtf(fabsf(table[(int)(x[i] * 9) & 7])) / 3;
    for (int i = 0; i < n; i++) y[2 * n + i] = x[i] > 0.9f ? fmaf(x[i], x[i], table[9]) : 1;
    if (n > 0)
        for (int i = 0; i < n; i++) q[i] = k[i] / n + k[i] % n;
    for (int i = 0; i < n; i++) r[i] = lrintf(x[i] * 8) + 100 * lroundf(x[i] * 4);
}

float delays(const int16_t *s, float *y, float *z, int n) {
    float before = 3, top = 0;
    int16_t last = 1, second_last = 2;
    for (int i = 0; i < n; i++) {
        float now = y[i];
        y[i] = now - 0.97f * before;
        before = now;
    }
    for (int i = 0; i < n; i++) {
        int16_t now = s[i];
        z[i] = (now - last) * 0.5f * second_last;
        second_last = last;
        last = now;
    }
    for (int i = 0; i < n; i++) {
        float now = z[i] * 0;
        top = top > now + before ? top : now + before;
        before = now;
    }
    return before + last + second_last + top;
}

void neighbours(const float *x, float *y, float *z, int n) {
    for (int i = 0; i < n; i++) y[i] = x[i] + 2 * x[i + 1] - x[i + 2];
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int row = 0; row < 5; row++)
            for (int k = 0; k < 5; k++) sum += x[row * n + i + k];
        z[i] = sum;
    }
}

void narrow_lanes(const uint8_t *p, uint8_t *q, int16_t *s, uint8_t *r, int n) {
    for (int i = 0; i < n; i++) q[i] = (p[i] + 2 * p[i + 1] + p[i + 2]) / 5;
    for (int i = 0; i < n; i++) {
        uint8_t most = 0;
        for (int k = 0; k < 3; k++)
            if (p[i + k] > most) most = p[i + k];
        q[n + i] = most;
    }
    for (int i = 0; i < n; i++) s[i] = (p[i] - p[i + 2]) >> 1;
    uint8_t last = 0;
    for (int i = 0; i < n; i++) {
        r[i] = p[i] - last;
        last = p[i];
    }
}

void checked_lanes(const float *x, float *y, int n) {
    float curve[65];
    for (int i = 0; i < 65; i++) curve[i] = i * i;
    for (int i = 0; i < n; i++) {
        float at = fminf(fabsf(x[i]), 0.99f) * 64;
        int below = (int)at;
        y[i] = curve[below] + (at - below) * (curve[below + 1] - curve[below]) / sqrtf(at + 1);
    }
}

void chosen_reads(const float *x, const int16_t *at, float *y, int n) {
    for (int i = 0; i < n; i++) y[i] = at[i] >= 0 && at[i] < n ? sqrtf(fabsf(x[at[i]])) / (i + 1) : 1;
    y[n] = x[n];
}

void apart_at_run_time(const float *x, float *y, float *z, int n) {
    int delay = n / 4, lead = n % 7;
    for (int i = delay; i < n; i++) y[i] = x[i] + 0.5f * y[i - delay];
    for (int i = 0; i < n; i++) z[i] = x[i] + 0.5f * z[i + lead];
}

float unrolled_sums(const float *x, int n) {
    float a = 0, b = 1, c = 2, d = 3;
    for (int i = 0; i + 3 < n; i += 4) {
        a += x[i] * x[i];
        b += x[i + 1] * x[i + 1];
        c += x[i + 2] * x[i + 2];
        d += x[i + 3] * x[i + 3];
    }
    return a - b + c * d;
}

void lifting_steps(float *x, int n) {
    for (int i = 1; i < n - 1; i += 2) x[i] -= 0.5f * (x[i - 1] + x[i + 1]);
    for (int i = 2; i < n - 1; i += 3) x[i] += 0.25f * (x[i - 2] + x[i + 1]);
}

void sliding_most(const int *k, int *m, int n) {
    for (int i = 0; i < n; i++) {
        int most = 0;
        for (int j = 0; j < n % 23; j++) most = k[i + j] > most ? k[i + j] : most;
        m[i] = most;
    }
}

void doubling_stages(float *x, int n) {
    for (int half = 1; half < n; half *= 2)
        for (int start = 0; start + 2 * half <= n; start += 2 * half)
            for (int i = start; i < start + half; i++) {
                float a = x[i], b = x[i + half];
                x[i] = a + b;
                x[i + half] = a - b;
            }
}

void any_channels(const uint8_t *p, const float *gain, uint8_t *q, float *y, int n, int inc) {
    for (int i = 1; i < n; i++)
        for (int c = 0; c < inc; c++) q[i * inc + c] = p[i * inc + c] - p[(i - 1) * inc + c];
    for (int i = 0; i < n; i++)
        for (int c = 0; c < inc; c++) y[i * inc + c] = p[(n - 1 - i) * inc + c] * gain[c];
    // Each row needs the one before, so they stay apart.
    for (int i = 1; i < n; i++)
        for (int c = 0; c < inc; c++) y[i * inc + c] += y[(i - 1) * inc + c];
}

void own_stride(const float *x, float *y, int n, int inc) {
    for (int i = 0; i < n; i++) y[i] = sqrtf(fabsf(x[i * inc]));
}

void unrolled_by_hand(const float *x, float *y, float *z, int n) {
    for (int i = 0; i + 4 <= n; i += 4) {
        y[i] += 2 * x[i];
        y[i + 1] += 2 * x[i + 1];
        y[i + 2] += 2 * x[i + 2];
        y[i + 3] += 2 * x[i + 3];
    }
    // These copies differ, and the next ones hand a value on.
    for (int i = 0; i + 2 <= n; i += 2) {
        z[i] = x[i] + 1;
        z[i + 1] = x[i + 1] - 1;
    }
    for (int i = 1; i + 2 <= n; i += 2) {
        z[i] += z[i - 1];
        z[i + 1] += z[i];
    }
}

void jumps(float *level, float *rate, const float *force, int n) {
    for (int i = 0; i < n; i++) {
        if (force[i] < 0) goto calm;
        rate[i] += force[i];
        if (rate[i] > level[i]) continue;
        level[i] -= rate[i];
        continue;
    calm:
        level[i] *= 0.5f;
    }
}

/* A helper. */ static inline unsigned char to_byte(int v) {
    if ((unsigned)v > 255) {
        if (v < 0) return 0;
        if (v > 255) return 255;
    }
    return v;
}

void clamps(const unsigned char *a, const short *b, const float *x, unsigned char *y, short *z, float *w, int n) {
    for (int i = 0; i < n; i++) y[i] = to_byte(a[i] * 3 - a[i + 1] * 2);
    for (int i = 0; i < n; i++) {
        int v = b[i] + b[i + 1];
        y[n + i] = v & ~255 ? ~v >> 31 : v;
        z[i] = v > 32767 ? 32767 : v < -32768 ? -32768 : v;
    }
    for (int i = 0; i < n; i++) w[i] = x[i] < -1 ? -1 : x[i] > 1 ? 1 : x[i];
}

void diverges(const float *x, const unsigned *p, int *counts, float *y, int n) {
    for (int i = 0; i < n; i++) {
        float v = x[i];
        int k = 0;
        while (k < 20 && v * v < 100) v = v * v + x[i], k++;
        counts[i] = k;
    }
    for (int i = 0; i < n; i++) {
        float v = 1;
        for (int k = 0; k < (int)(p[i] & 15); k++) v = v * x[i] + 1;
        y[i] = v;
    }
    for (int i = 0; i < n; i++) {
        unsigned v = p[i], k = 0;
        while (v > 1 && k < 40) v = v & 1 ? 3 * v + 1 : v / 2, k++;
        counts[n + i] = k;
    }
}

int stops(const float *x, const unsigned char *a, float *y, int n) {
    int i = 0, sum = 0;
    while (i < n && a[i] != a[i + 1] + 100) i++;
    for (int j = 0; j < n; j++) {
        if (x[j] == 1e9f || a[j] == 255) break;
        y[j] = x[j] * 2;
        sum += a[j];
    }
    for (int j = 0; j < n; j++)
        if (x[j] > 1e30f) return -j;
    return i * 1000 + sum;
}

int packs(const float *x, const double *w, float *y, double *z, short *places, int n) {
    int kept = 0, left = 0;
    for (int i = 0; i < n; i++)
        if (x[i] > 0) y[kept] = x[i], places[kept++] = i;
    for (int i = 0; i < n; i++) z[i] = w[i];
    for (int i = 0; i < n; i++)
        if (z[i] < 1) z[left++] = z[i] * 2;
    return kept * 1000 + left;
}

int unordered_best(const float *x, int n) {
    int where = -1;
    float most = 0;
    for (int i = 0; i < n; i++)
        if (!(x[i] <= most)) where = i, most = x[i];
    return where;
}

long narrow_sums(const unsigned char *a, const signed char *b, const short *c, int n) {
    long wide = 0;
    int differences = 0, products = 0, block = 0;
    for (int i = 0; i < n; i++) wide += c[i] * c[i];
    for (int i = 0; i < n; i++) differences += abs(a[i] - a[i + 3]);
    for (int i = 0; i < n; i++) products -= a[i] * b[i];
    for (int r = 0; r < n; r++)
        for (int i = 0; i < 8; i++) block += abs(a[r + i] - a[2 * r + i]);
    return wide + differences * 7L + products * 11L + block * 13L;
}

void reordered(float *p, float *q, const float *w, int n) {
    for (int i = 0; i < n; i++) {
        p[i] = q[i] + w[i];
        q[i] = p[i + 1] * w[i];
    }
    for (int i = 1; i < n; i++) {
        p[i] = q[i - 1] + w[i];
        q[i] = w[i] * w[i];
    }
    for (int i = 8; i < n; i++) p[i] = p[i - 8] + w[i];
}

void small_tables(const unsigned char *a, const int *p, char *text, float *y, int n) {
    static const signed char levels[8] = {-100, -50, -10, 0, 5, 20, 60, 127};
    for (int i = 0; i < n; i++) {
        text[2 * i] = "0123456789abcdef"[a[i] >> 4];
        text[2 * i + 1] = "0123456789abcdef"[a[i] & 15];
    }
    for (int i = 0; i < n; i++) y[i] = levels[p[i] & 7] * 0.5f;
}

void fixed_point(const int *a, const unsigned *b, int *y, int n) {
    for (int i = 0; i < n; i++) y[i] = (long long)a[i] * a[i + 1] >> 31;
    for (int i = 0; i < n; i++) y[n + i] = (unsigned long long)b[i] * 2654435761u >> 32;
}

void lifting(const int *x, int *y, int n) {
    int low = 0, high = 1;
    for (int i = 0; i < n; i++) {
        int last_low = low, last_high = high, even = x[2 * i];
        high = x[2 * i + 1] >> 4;
        low = (even >> 4) - ((last_high + high) >> 2);
        y[i] = last_high + ((last_low + low) >> 1);
    }
}

#define CLAMP(v, low, high) ((v) < (low) ? (low) : (v) > (high) ? (high) : (v))

void saturation(const short *a, const short *b, const unsigned char *p, short *y, unsigned char *z, int n) {
    for (int i = 0; i < n; i++) y[i] = CLAMP(a[i] + b[i], -32768, 32767);
    for (int i = 0; i < n; i++) y[n + i] = CLAMP(a[i] * b[i] >> 12, -32768, 32767);
    for (int i = 0; i < n; i++) y[2 * n + i] = (a[i] * b[n - 1 - i] + 16384) >> 15;
    for (int i = 0; i < n; i++) z[i] = CLAMP(a[i] + p[i], 0, 255);
    for (int i = 0; i < n; i++) z[n + i] = (p[i] + p[i + 1]) >> 1;
    for (int i = 0; i < n; i++) z[2 * n + i] = CLAMP((int)(a[i] * 0.01f), 0, 255);
}

int small_arguments(const signed char *a, const signed char *b, signed char *y, int n, short zero) {
    int sum = 0, loudest = 0, offset = zero * 3, shift = zero & 31;
    for (int i = 0; i < n; i++) sum += (a[i] + offset) * b[i];
    for (int i = 0; i < n; i++) y[i] = CLAMP((a[i] + b[i]) >> shift, -128, 127);
    for (int i = 0; i < n; i++) loudest = a[i] - b[i] > loudest ? a[i] - b[i] : loudest;
    return sum ^ loudest;
}

long running_sums(const short *x, const int *w, int *y, unsigned *swapped, int n) {
    long long energy = 0;
    for (int i = 0, sum = 7; i < n; i++) y[i] = sum += x[i];
    for (int i = 0; i < n; i++) energy += (long long)w[i] * x[i] >> 4;
    for (int i = 0; i < n; i++) {
        unsigned v = swapped[i];
        swapped[i] = v >> 24 | (v >> 8 & 0xff00) | (v << 8 & 0xff0000) | v << 24;
    }
    return energy;
}

int needless_doubles(const float *x, float *y, int n) {
    int count = 0, at = 0;
    float best = 0;
    for (int i = 0; i < n; i++) y[i] = x[i] * 0.5;
    for (int i = 0; i < n; i++) count += x[i] < 0.1 && x[i] >= -0.3;
    for (int i = 0; i < n; i++) {
        at = best > x[i] ? at : i;
        best = best > x[i] ? best : x[i];
    }
    return 1000 * count + at;
}

void in_place(short *samples, float *x, unsigned char *grey, int n) {
    for (int i = 0; i < n; i++) samples[i] = (samples[2 * i] + samples[2 * i + 1]) >> 1;
    for (int i = 0; i < n; i++) x[i + 1] = x[3 * i] * 0.5f;
    for (int i = 0; i < n; i++) x[i + 3] = x[3 * i] * 0.5f;
    for (int i = n - 1; i >= 0; i--) {
        unsigned char level = grey[i];
        grey[2 * i] = level;
        grey[2 * i + 1] = 255;
    }
}

void byte_tables(const unsigned char *x, const unsigned char *curve, unsigned char *y, int n) {
    for (int i = 0; i < n; i++) y[i] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[x[i] >> 2];
    for (int i = 0; i < n; i++) y[n + i] = curve[x[i]];
}

int bit_counts(const unsigned *x, unsigned char *y, int n) {
    int set = 0;
    for (int i = 0; i < n; i++) set += __builtin_popcount(x[i]);
    for (int i = 0; i < n; i++) y[i] = x[i] ? __builtin_clz(x[i]) : 32;
    for (int i = 0; i < n; i++) y[n + i] = __builtin_ctz(x[i] | 1u << 31);
    return set;
}

void quotients(const unsigned char *colour, const unsigned char *alpha, const int *x, unsigned char *plain, int *y, int n) {
    for (int i = 0; i < n; i++) plain[i] = alpha[i] ? colour[i] * 255 / alpha[i] : 0;
    for (int i = 0; i < n; i++) y[i] = x[i] / n + x[i] % (n + 2);
}

int positions(const float *x, int n) {
    int best = 0, last = -1;
    for (int i = 1; i < n; i++) if (x[i] > x[best]) best = i;
    for (int i = 0; i < n; i++) if (x[i] < 0) last = i;
    return 1000 * best + last;
}

int interleaved_copies(const short *x, const float *w, float *y, int n) {
    int even = 0, odd = 0;
    for (int i = 0; i + 1 < n; i += 2) {
        float a = w[i], b = w[i + 1];
        y[i] = a * a;
        y[i + 1] = b * b;
    }
    for (int i = 0; i + 1 < n; i += 2) {
        even += x[i];
        odd += x[i + 1];
    }
    return even + odd;
}

void backwards_in_place(float *x, int *best, int n) {
    for (int i = n - 1; i > 0; i--) x[i] -= 0.97f * x[i - 1] + (float)i;
    for (int i = n - 1; i >= 9; i--) if (best[i - 9] / 2 > best[i]) best[i] = best[i - 9] / 2;
}

long sum_in_two_registers(const double *x, const long *w, short *y, int n) {
    long sum = 1;
    for (int i = 0; i < n; i++) {
        y[i] += (int)fminf(fmaxf(x[i] * 99, -999), 999) + (w[i] < i ? w[i] : i);
        sum += w[i] >> 8;
    }
    return sum;
}
