/* Each function that is measured: a name, the function, how it is called, and where most arguments lie. */
#define EACH_FUNCTION(X) \
    X("exp", exp, ONE, -750, 750) X("exp2", exp2, ONE, -1100, 1100) X("expm1", expm1, ONE, -40, 750) \
    X("log", log, ONE, 0, 8) X("log2", log2, ONE, 0, 8) X("log10", log10, ONE, 0, 8) X("log1p", log1p, ONE, -1, 8) \
    X("sin", sin, ONE, -1e4, 1e4) X("cos", cos, ONE, -1e4, 1e4) X("tan", tan, ONE, -1e4, 1e4) \
    X("asin", asin, ONE, -1, 1) X("acos", acos, ONE, -1, 1) X("atan", atan, ONE, -8, 8) \
    X("sinh", sinh, ONE, -750, 750) X("cosh", cosh, ONE, -750, 750) X("tanh", tanh, ONE, -20, 20) \
    X("erf", erf, ONE, -6, 6) X("erfc", erfc, ONE, -6, 28) X("cbrt", cbrt, ONE, -64, 64) \
    X("pow", pow, TWO, -20, 20) X("atan2", atan2, TWO, -8, 8) X("hypot", hypot, TWO, -8, 8) \
    X("pow(x, 3)", pow, CUBE, -8, 8) X("pow(x, 4)", pow, FOURTH, -8, 8) \
    X("pow(x, 0.5)", pow, ROOT, 0, 8) X("pow(x, 1.5)", pow, CUBED_ROOT, 0, 8) \
    X("pow(10, x)", pow, DECADES, -320, 320) X("pow(0.7, x)", pow, DECAY, -2100, 2100)

#define ONE(f, x, y) f(x)
#define TWO(f, x, y) f(x, y)
#define DECADES(f, x, y) f(10, x)
#define DECAY(f, x, y) f(0.7f, x)
#define CUBE(f, x, y) f(x, 3)
#define FOURTH(f, x, y) f(x, 4)
#define ROOT(f, x, y) f(x, 0.5f)
#define CUBED_ROOT(f, x, y) f(x, 1.5f)
