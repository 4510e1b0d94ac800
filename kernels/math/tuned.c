/* Kernels whose time goes into math functions. The functions were tuned on these. */
#include <math.h>

void gelu(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) {
        float inner = 0.7978845608f * (x[i] + 0.044715f * x[i] * x[i] * x[i]);
        y[i] = 0.5f * x[i] * (1.0f + tanhf(inner));
    }
}

void softmax(int n, const float *scores, float *shares) {
    float largest = -INFINITY, total = 0;
    for (int i = 0; i < n; i++)
        if (scores[i] > largest) largest = scores[i];
    for (int i = 0; i < n; i++) {
        shares[i] = expf(scores[i] - largest);
        total += shares[i];
    }
    float scale = 1 / total;
    for (int i = 0; i < n; i++) shares[i] *= scale;
}

static double normal_below(double x) { return 0.5 * erfc(-x * M_SQRT1_2); }

void option_prices(int n, const double *spot, const double *strike, const double *years, double rate,
                   double volatility, double *call) {
    for (int i = 0; i < n; i++) {
        double spread = volatility * sqrt(years[i]);
        double d1 = (log(spot[i] / strike[i]) + (rate + 0.5 * volatility * volatility) * years[i]) / spread;
        call[i] = spot[i] * normal_below(d1) - strike[i] * exp(-rate * years[i]) * normal_below(d1 - spread);
    }
}

void to_polar(int n, const float *re, const float *im, float *radius, float *phase) {
    for (int i = 0; i < n; i++) {
        radius[i] = hypotf(re[i], im[i]);
        phase[i] = atan2f(im[i], re[i]);
    }
}

void gamma_curve(int n, const float *linear, float exponent, float *encoded) {
    for (int i = 0; i < n; i++) encoded[i] = powf(linear[i], exponent);
}

void chirp(int n, const float *envelope, float start, float sweep, float *wave) {
    for (int i = 0; i < n; i++) {
        float t = i * (1.0f / 48000);
        wave[i] = envelope[i] * sinf(6283.1853f * t * (start + sweep * t));
    }
}
