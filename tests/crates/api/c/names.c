/* Names that Rust or the C library has too, among code that no kernel reaches. */
int calls;
void defined_nowhere(void);

void read(const float *in, float *type, int gen, float self, int None, int words)
{
    for (int i = 0; i < gen; i++) type[i] = in[i] * self + None + words;
}

double round(double x) { return x + 0.25; }

int main(void)
{
    calls++;
    defined_nowhere();
    return declared_nowhere();
}
