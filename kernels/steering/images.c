/* Image passes in the order of their description, one step at a time. */
#include <stdlib.h>

/* Gradients along each axis, then a threshold on their sum. */
void edge(const int *image, int *across, int *down, int *edges, int n) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            across[y * n + x] = image[y * n + x + 1] - image[y * n + x - 1];
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            down[y * n + x] = image[(y + 1) * n + x] - image[(y - 1) * n + x];
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            edges[y * n + x] = abs(across[y * n + x]) + abs(down[y * n + x]) > 40 ? 255 : 0;
}

/* Flat-field correction: subtract the dark frame, then even out the gain of each column. */
void flatten(const float *image, const float *dark, const float *gain, float *flat, int n) {
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            flat[y * n + x] = image[y * n + x] - dark[y * n + x];
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            flat[y * n + x] *= gain[x];
}

/* A separable mean: along each row, then along each column. */
void smooth(const float *image, float *rows, float *smoothed, int n) {
    for (int y = 0; y < n; y++)
        for (int x = 1; x < n - 1; x++)
            rows[y * n + x] = (image[y * n + x - 1] + image[y * n + x] + image[y * n + x + 1]) / 3;
    for (int x = 1; x < n - 1; x++)
        for (int y = 1; y < n - 1; y++)
            smoothed[y * n + x] = (rows[(y - 1) * n + x] + rows[y * n + x] + rows[(y + 1) * n + x]) / 3;
}
