/* Each element takes its own number of steps. */
#include <math.h>

void escape_times(int *out, int w, int h, int most) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float cr = x * 3.0f / w - 2, ci = y * 2.0f / h - 1, a = 0, b = 0;
            int k = 0;
            while (k < most && a * a + b * b <= 4) {
                float t = a * a - b * b + cr;
                b = 2 * a * b + ci;
                a = t;
                k++;
            }
            out[y * w + x] = k;
        }
}

void square_roots(const float *x, float *y, int n) {
    for (int i = 0; i < n; i++) {
        float v = fabsf(x[i]) + 1, guess = v;
        for (int k = 0; k < 50; k++) {
            float next = 0.5f * (guess + v / guess);
            if (fabsf(next - guess) < 1e-6f) break;
            guess = next;
        }
        y[i] = guess;
    }
}

void hailstones(int *out, int n) {
    for (int i = 0; i < n; i++) {
        unsigned v = i + 1;
        int k = 0;
        for (; v != 1; k++) v = v & 1 ? 3 * v + 1 : v / 2;
        out[i] = k;
    }
}

/* The three below were written after the vectoriser, and not tuned for. */

static float distance_to_scene(float x, float y, float z) {
    float ball = sqrtf(x * x + y * y + (z - 3) * (z - 3)) - 1, ground = y + 1;
    return ball < ground ? ball : ground;
}

static float march(float dx, float dy) {
    float t = 0;
    for (int k = 0; k < 64; k++) {
        float d = distance_to_scene(t * dx, t * dy, t * 0.8f);
        if (d < 1e-3f) return t;
        t += d;
        if (t > 20) return -1;
    }
    return t;
}

void depths(float *out, int w, int h) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) out[y * w + x] = march((x - w / 2) * 0.8f / w, (h / 2 - y) * 0.8f / h);
}

void series(const double *x, double *y, int n) {
    for (int i = 0; i < n; i++) {
        double v = x[i] * x[i] / (1 + x[i] * x[i]) * 6, term = 1, sum = 1, k = 1;
        do {
            term *= v / k++;
            sum += term;
        } while (term > sum * 1e-15 && k < 100);
        y[i] = sum;
    }
}

void first_hits(const float *px, const float *py, const float *cx, const float *cy, int *hit, int n, int m) {
    for (int i = 0; i < n; i++) {
        hit[i] = -1;
        for (int j = 0; j < m; j++) {
            float dx = px[i] - cx[j], dy = py[i] - cy[j];
            if (dx * dx + dy * dy < 0.01f) {
                hit[i] = j;
                break;
            }
        }
    }
}
