/* Shortest paths. */

/* The cheapest way from i to j by one edge of A and then one of B. */
void min_plus(int n, const float *restrict a, const float *restrict b, float *restrict c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float best = 1e30f;
            for (int k = 0; k < n; k++) {
                float cost = a[i * n + k] + b[k * n + j];
                if (cost < best)
                    best = cost;
            }
            c[i * n + j] = best;
        }
}

void floyd_warshall(int n, int d[restrict n][n])
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                d[i][j] = d[i][k] + d[k][j] < d[i][j] ? d[i][k] + d[k][j] : d[i][j];
}
