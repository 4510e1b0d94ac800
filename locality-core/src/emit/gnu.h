/* What generated code takes from the extensions of gcc and clang. */
#define LC_GNU
#define LC_ATTRIBUTES(...) __attribute__((__VA_ARGS__))
#define lc_memset __builtin_memset
#define LC_INLINE static inline __attribute__((always_inline, unused))
#define LC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For a minimum or maximum. clang 22 notes the range of a private function's arguments from the
   branch that calls it, and keeps that note when it folds the branch into a clamp, which loses
   the clamp. It infers nothing of a function that is marked as used. */
#ifdef __clang__
#define LC_EXTREME LC_INLINE __attribute__((used))
#else
#define LC_EXTREME LC_INLINE
#endif

/* clang 22 takes `x >= 0 ? (double)x : 0` for a maximum, which turns -0 into 0. It cannot where
   the zero in the test is a variable. */
#ifdef __clang__
static float lc_zero_f32 __attribute__((used));
static double lc_zero_f64 __attribute__((used));
#else
#define lc_zero_f32 0.0f
#define lc_zero_f64 0.0
#endif

/* LC_INDEPENDENT stands before a loop in which no iteration touches memory that another writes,
   LC_FEW before one that is too short to unroll or vectorise, and LC_UNROLLED before one to write out whole. */
#ifdef __clang__
#define LC_INDEPENDENT
#define LC_UNROLLED
#define LC_FEW _Pragma("clang loop unroll(disable) vectorize(disable)")
#define LC_STAY_SCALAR (void)0
#define LC_PERMUTE(lanes, a, ...) __builtin_shufflevector(a, a, __VA_ARGS__)
#define LC_SHUFFLE(lanes, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LC_INDEPENDENT _Pragma("GCC ivdep")
#define LC_UNROLLED _Pragma("GCC unroll 16")
#define LC_FEW _Pragma("GCC unroll 1")
#define LC_STAY_SCALAR ({ __asm__(""); })
#define LC_PERMUTE(lanes, a, ...) __builtin_shuffle(a, (lanes){__VA_ARGS__})
#define LC_SHUFFLE(lanes, a, b, ...) __builtin_shuffle(a, b, (lanes){__VA_ARGS__})
#endif
#define LC_BYTES(address, count) (*(struct { char bytes[count]; } *)(address))
