#include <stdint.h>

typedef struct matrix_s { int rows, cols; float *data; } matrix;

void add(const matrix *a, const matrix *b, matrix *sum)
{
    sum->rows = a->rows;
    sum->cols = a->cols;
    for (int i = 0; i < a->rows * a->cols; i++) sum->data[i] = a->data[i] + b->data[i];
}

float trace(matrix m)
{
    float sum = 0;
    for (; m.rows > 0; m.rows--, m.data += m.cols + 1) sum += *m.data;
    return sum;
}

typedef struct { int width; uint8_t *planes[3]; float gains[3]; matrix weights; long seen; } picture;

float weigh(picture *p)
{
    float sum = 0;
    for (int c = 0; c < 3; c++)
        for (int x = 0; x < p->width; x++) sum += p->planes[c][x] * p->gains[c] * p->weights.data[x];
    p->gains[p->width % 3] = 0;
    p->seen += p->width;
    return sum;
}

void mix(const float **in, float **out, const int *lengths, int count)
{
    for (int c = 0; c < count; c++)
        for (int i = 0; i < lengths[c]; i++) out[c][i] = 2 * in[c][i] + in[0][0];
}

/* The tables change places after each step. */
void relax(float **a, float **b, int n, int steps)
{
    while (steps--) {
        for (int i = 1; i < n; i++)
            for (int j = 0; j < n; j++) b[i][j] = a[i][j] + a[i - 1][j];
        float **t = a;
        a = b;
        b = t;
    }
}

typedef struct { int n; const float *w; float total; } layer;
typedef struct { int count; layer *layers; } network;

void total_each(layer *layers, int count)
{
    for (int l = 0; l < count; l++)
        for (int i = 0; i < layers[l].n; i++) layers[l].total += layers[l].w[i];
}

float first_weights(const network *net)
{
    float sum = 0;
    for (int l = 0; l < net->count; l++) sum += net->layers[l].n ? net->layers[l].w[0] : 100;
    return sum;
}

static float halves(const float *row, int n) { return n < 2 ? row[0] : halves(row, n / 2) + halves(row + n / 2, n - n / 2); }

void smooth(float **rows, float *sums, int count, int n)
{
    for (int c = 0; c < count; c++) {
        for (int i = 1; i < n; i++) rows[c][i] += rows[c][i - 1];
        sums[c] = halves(rows[c], n);
    }
}
