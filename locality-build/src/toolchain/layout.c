/* The target's data layout, as bytes that can be found in an object file without running it. */
#define ALIGNMENT(type) __builtin_offsetof(struct { char before; type member; }, member)
typedef char vector __attribute__((vector_size(64)));

const unsigned char lc_layout[] = {
    '<', 'l', 'a', 'y', 'o', 'u', 't', '>',
    sizeof(short) == 2 && sizeof(int) == 4 && sizeof(long long) == 8 && sizeof(double) == 8,
    sizeof(void *),
    sizeof(long),
    _Generic(sizeof 0, unsigned long: 1, unsigned long long: 2, default: 0),
    (char)-1 < 0,
    __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
    ALIGNMENT(long long),
    ALIGNMENT(double),
    ALIGNMENT(vector),
    _Alignof(struct __attribute__((aligned)) { char member; }),
    sizeof(enum { ONLY }) < sizeof(int),
    sizeof(struct { char a : 1; int b : 1; }) > sizeof(int),
    _Alignof(struct { char a; int : 1; }) > 1,
};
