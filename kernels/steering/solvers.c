/* Matrix code and steps of equation solvers, with loops in the order of their formulas. */

void matmul(const float *a, const float *b, float *c, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

/* The forward sweep of one tridiagonal system for each column. */
void tridiagonal(const float *lower, const float *upper, float *diagonal, float *right, int n) {
    for (int j = 0; j < n; j++)
        for (int i = 1; i < n; i++) {
            float factor = lower[i * n + j] / diagonal[(i - 1) * n + j];
            diagonal[i * n + j] -= factor * upper[(i - 1) * n + j];
            right[i * n + j] -= factor * right[(i - 1) * n + j];
        }
}

/* Shallow water: the mass fluxes, then the height that follows from them. */
void weather(const float *height, const float *u, const float *v, float *east, float *north,
             float *next, int n) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            east[i * n + j] = 0.5f * (height[i * n + j] + height[i * n + j - 1]) * u[i * n + j];
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            north[i * n + j] = 0.5f * (height[i * n + j] + height[(i - 1) * n + j]) * v[i * n + j];
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            next[i * n + j] = height[i * n + j] - 0.1f * (east[i * n + j] + north[i * n + j]);
}

/* A matrix plus a small multiple of another's transpose. */
void perturb(const float *a, const float *b, float *c, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[i * n + j] = a[i * n + j] + 0.01f * b[j * n + i];
}

/* Column physics: the optical depth of each column of air, level by level. */
void climate(const float *density, const float *vapour, float *depth, int n) {
    for (int column = 0; column < n; column++) {
        depth[column] = 0;
        for (int level = 0; level < n; level++)
            depth[column] += density[level * n + column] * vapour[level * n + column];
    }
}

/* Pressure from the equation of state, then the velocities and positions that it drives. */
void hydro(const float *density, const float *energy, float *pressure, float *velocity,
           float *position, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            pressure[i * n + j] = 0.4f * density[i * n + j] * energy[i * n + j];
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n; j++)
            velocity[i * n + j] -= (pressure[i * n + j] - pressure[i * n + j - 1]) / density[i * n + j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            position[i * n + j] += 0.01f * velocity[i * n + j];
}

/* Midpoints of a wave's field along both axes, in one nest that suits only the first. */
void wave(const float *field, float *across, float *down, int n) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) {
            across[i * n + j] = (field[i * n + j] + field[i * n + j - 1]) / 2;
            down[j * n + i] = (field[j * n + i] + field[(j - 1) * n + i]) / 2;
        }
}
