static int count;

int counted(void) { return ++count; }

float *first_of_rows(float **rows, int n, float *sum)
{
    for (int i = 0; i < n; i++) *sum += rows[i][0];
    return rows[0];
}
