void defined_nowhere(void);

int helper(int x) { return x * GAIN; }

int main(void) { defined_nowhere(); }
