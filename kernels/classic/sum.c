double sum(const double *x, int n)
{
    double total = 0.0;
    for (int i = 0; i < n; i++)
        total += x[i];
    return total;
}

/* In place: x[i] becomes x[0] + ... + x[i]. */
void prefix_sum(double *x, int n)
{
    for (int i = 1; i < n; i++)
        x[i] += x[i - 1];
}
