/* Pairwise summation, whose rounding error grows with log n. */
double recursive_sum(const double *x, int n)
{
    if (n <= 0)
        return 0.0;
    if (n == 1)
        return x[0];
    int half = n / 2;
    return recursive_sum(x, half) + recursive_sum(x + half, n - half);
}

static void merge(const double *left, int n_left, const double *right, int n_right, double *out)
{
    const double *left_end = left + n_left, *right_end = right + n_right;
    while (left < left_end && right < right_end)
        *out++ = *right < *left ? *right++ : *left++;
    while (left < left_end)
        *out++ = *left++;
    while (right < right_end)
        *out++ = *right++;
}

/* Sorts x, with n elements of spare room. */
void merge_sort(double *x, double *spare, int n)
{
    if (n < 2)
        return;
    int half = n / 2;
    merge_sort(x, spare, half);
    merge_sort(x + half, spare + half, n - half);
    merge(x, half, x + half, n - half, spare);
    for (int i = 0; i < n; i++)
        x[i] = spare[i];
}
