/* More such kernels, written after the functions were tuned. */
#include <math.h>

void normal_pairs(int n, const float *u, const float *v, float *first, float *second) {
    for (int i = 0; i < n; i++) {
        float radius = sqrtf(-2 * logf(u[i])), turn = 6.2831853f * v[i];
        first[i] = radius * cosf(turn);
        second[i] = radius * sinf(turn);
    }
}

void distances_on_earth(int n, const double *latitude, const double *longitude, double from_latitude,
                        double from_longitude, double *kilometres) {
    for (int i = 0; i < n; i++) {
        double north = sin((latitude[i] - from_latitude) / 2), east = sin((longitude[i] - from_longitude) / 2);
        kilometres[i] = 12742 * asin(sqrt(north * north + cos(from_latitude) * cos(latitude[i]) * east * east));
    }
}

float logistic_loss(int n, const float *logit, const float *label) {
    float loss = 0;
    for (int i = 0; i < n; i++) loss += fmaxf(logit[i], 0) - logit[i] * label[i] + log1pf(expf(-fabsf(logit[i])));
    return loss / n;
}

static float sigmoid(float x) { return 1 / (1 + expf(-x)); }

void lstm_cell(int n, const float *gates, float *cell, float *hidden) {
    for (int i = 0; i < n; i++) {
        cell[i] = sigmoid(gates[i]) * cell[i] + sigmoid(gates[n + i]) * tanhf(gates[2 * n + i]);
        hidden[i] = sigmoid(gates[3 * n + i]) * tanhf(cell[i]);
    }
}

void compressor(int n, const float *samples, float threshold, float ratio, float *out) {
    for (int i = 0; i < n; i++) {
        float level = 20 * log10f(fabsf(samples[i]) + 1e-9f);
        float excess = fmaxf(level + 10 * threshold, 0);
        out[i] = samples[i] * powf(10, excess * (1 / ratio - 1) / 20);
    }
}

double screened_energy(int n, const double *distance, const double *charge, double screening, double decay) {
    double energy = 0;
    for (int i = 0; i < n; i++)
        energy += charge[i] * (erf(screening * distance[i]) + exp(-decay * distance[i])) / distance[i];
    return energy;
}
