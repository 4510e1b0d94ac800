#include <stdlib.h>

/* Two stages, which run together through a few rows of the array between them. */
void edges(const float *src, float *across, float *dst, int w, int h)
{
    for (int y = 0; y < h; y++)
        for (int x = 1; x < w - 1; x++) across[y * w + x] = src[y * w + x - 1] + src[y * w + x] + src[y * w + x + 1];
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) dst[y * w + x] = across[(y + 1) * w + x] - across[(y - 1) * w + x];
}

typedef struct {
    size_t length, at;
    float *line;
} echo;

echo *echo_create(size_t length)
{
    echo *state = calloc(1, sizeof *state);
    state->length = length;
    state->line = calloc(length, sizeof(float));
    return state;
}

size_t echo_process(echo *state, const float *in, float *out, int n)
{
    for (int i = 0; i < n; i++) {
        out[i] = state->line[state->at] = in[i] + 0.5f * state->line[state->at];
        state->at = (state->at + 1) % state->length;
    }
    return state->at;
}

typedef struct {
    size_t count;
    const size_t *picks;
} selection;

float picked(const selection *chosen, const float *x)
{
    float sum = 0;
    for (size_t i = 0; i < chosen->count; i++) sum += x[chosen->picks[i]];
    return sum;
}
