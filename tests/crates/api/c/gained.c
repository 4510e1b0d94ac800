int helper(int x);

int gained(int x) { return helper(x) + 1; }
