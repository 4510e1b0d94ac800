/* On i686, C and Rust would put `weight` at offset 4. */
typedef struct {
    int label;
    double weight;
} sample;
