#include <stdio.h>

double digest(size_t position);

/* Rust's prebuilt `alloc` names these, and never calls them in a program that aborts. */
void rust_eh_personality(void) {}
__attribute__((weak)) void _Unwind_Resume(void) {}

int main(void)
{
    double value;
    for (size_t position = 0; (value = digest(position)) >= 0; position++) printf("%.0f\n", value);
}
