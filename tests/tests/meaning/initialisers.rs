//! Random initialisers, in which designators go back over what earlier items have set.

use locality_tests::harness::Random;

pub const PRELUDE: &str = "\
typedef struct { int x, y; } point;
typedef union { int whole; unsigned char bytes[4]; struct { short low, high; }; } word;
typedef struct { point p[3]; word w[2]; char text[4]; unsigned a : 3, b : 9, c : 20; int grid[2][2]; } all;
static long long digest(const all *v) {
    unsigned long long sum = v->a + 8 * v->b + 4096ull * v->c;
    for (int i = 0; i < 3; i++) sum = (sum * 31 + v->p[i].x) * 31 + v->p[i].y;
    for (int i = 0; i < 4; i++) sum = (sum * 31 + v->text[i]) * 31 + v->grid[i / 2][i % 2];
    return (sum * 31 + v->w[0].whole) * 31 + v->w[1].whole;
}
";

/// `#` stands for a number and `@` for a position. gcc 12 and clang zero the rest of a union.
const ITEMS: [&str; 24] = [
    ".p[@].x = #",
    ".p[@].y = #",
    ".p[@] = {.y = #}",
    ".p[@] = {#}",
    ".p[@] = #, #, #",
    ".p[0 ... 2] = {#, #}",
    ".p = {[@] = {#, #}, [@].y = #}",
    ".p = {[0 ... 1] = {#, #}, [@] = {.y = #}}",
    ".p[@] = #",
    ".w[@].whole = -#",
    ".w[@].bytes[@] = #",
    ".w[@].high = #",
    ".w[@].low = #",
    ".w[0 ... 1] = {.low = #}",
    ".w[@] = {.whole = -#, .bytes[2] = #}",
    ".text = \"abc\"",
    ".text = \"z\"",
    ".text[@] = #",
    ".text = {#}",
    ".a = #, #",
    ".b = #",
    ".c = #, #, #",
    ".grid[@] = {#}",
    ".grid[@][1] = #",
];

pub fn probe(random: &mut Random, number: usize) -> String {
    let storage = random.pick(&["", "", "static const"]);
    let items: Vec<&str> = (0..2 + random.below(6)).map(|_| random.pick(&ITEMS)).collect();
    let fill = |letter: char| match letter {
        '#' if storage.is_empty() && random.below(3) == 0 => "n".to_owned(),
        '#' => (1 + random.below(100)).to_string(),
        '@' => random.below(2).to_string(),
        other => other.to_string(),
    };
    let list: String = items.join(", ").chars().map(fill).collect();
    format!("PROBE({number}) {{ {storage} all v = {{{list}}}; return digest(&v); }}")
}
