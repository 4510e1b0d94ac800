#ifdef __clang__
#define LC_PERMUTE(lanes, a, ...) __builtin_shufflevector(a, a, __VA_ARGS__)
#define LC_SHUFFLE(lanes, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LC_PERMUTE(lanes, a, ...) __builtin_shuffle(a, (lanes){__VA_ARGS__})
#define LC_SHUFFLE(lanes, a, b, ...) __builtin_shuffle(a, b, (lanes){__VA_ARGS__})
#endif

