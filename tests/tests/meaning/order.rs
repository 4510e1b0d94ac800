//! Random expressions whose operands read and write the same objects, in an order that C leaves open.

use locality_tests::harness::Random;

/// Every helper changes all of the state. No value grows enough to overflow.
pub const PRELUDE: &str = "\
typedef struct { int a, b; } pair;
typedef struct { int *k; short *h; unsigned *u; long *l; float *x; int i, t[4], *p; pair q[4]; unsigned bits : 5; } state;
static int step(state *s) {
    *s->k = (*s->k * 5 + 3) % 11, *s->h += 1, *s->u += 2, *s->l += 3, *s->x += 1, s->bits += 1, s->i = (s->i + 1) & 1;
    for (int i = 0; i < 4; i++) s->t[i] = (s->t[i] + i + 1) % 13, s->q[i].a = (s->q[i].a + i + 2) % 7;
    s->p = s->t + s->i;
    return *s->k;
}
static unsigned ustep(state *s) { return step(s); }
static long lstep(state *s) { return step(s); }
static short hstep(state *s) { return step(s); }
static float fstep(state *s) { return step(s); }
static int *pstep(state *s) { return s->t + (step(s) & 1); }
static pair qstep(state *s) { return (pair){step(s), 1}; }
static int with(state *s, int a) { return (step(s) + 2 * a) % 17; }
static int both(int a, int b) { return (3 * a - b) % 19; }
static long long digest(state *s, double result) {
    long long all = (long long)(result * 4) + *s->k * 3 + *s->h * 5 + *s->u * 7 + *s->l * 11 + (long long)*s->x * 13 + s->bits;
    for (int i = 0; i < 4; i++) all = all * 23 + s->t[i] + 5 * s->q[i].a + s->q[i].b;
    return all;
}
#define START int k = n & 7; short h = 2; unsigned u = 3; long l = 4; float x = 5; state s = {&k, &h, &u, &l, &x, 0, {1, 2, 3, 4}, s.t};
";

fn call(random: &mut Random) -> String {
    format!("{}step(&s)", random.pick(&["", "", "", "u", "l", "h"]))
}

/// An element that can be assigned to.
fn element(random: &mut Random, depth: usize) -> String {
    let index = format!("({}) & 1", integer(random, depth.saturating_sub(1)));
    match random.below(9) {
        0 => "*s.p".to_owned(),
        1 => "s.t[s.i]".to_owned(),
        2 => "*pstep(&s)".to_owned(),
        3 => format!("s.p[{index}]"),
        4 => format!("pstep(&s)[{index}]"),
        5 => format!("*(({index}) + s.p)"),
        6 => format!("s.q[{index}].a"),
        _ => format!("s.t[{index}]"),
    }
}

fn integer(random: &mut Random, depth: usize) -> String {
    if depth == 0 {
        return match random.below(9) {
            0..4 => call(random),
            4 => random.pick(&["1", "2", "3", "(-2)", "0"]).to_owned(),
            _ => random.pick(&["k", "k", "k", "h", "u", "l", "s.i", "*s.p", "s.bits", "(n & 3)"]).to_owned(),
        };
    }
    let [a, b] = [(); 2].map(|()| {
        let depth = random.below(depth);
        integer(random, depth)
    });
    match random.below(24) {
        0 => format!("({}{a})", random.pick(&["-", "-", "~", "!"])),
        1 => format!("({}){a}", random.pick(&["char", "short", "unsigned", "long", "int"])),
        2 => format!("both({a} & 7, {b} & 7)"),
        3 => format!("with(&s, {a} & 7)"),
        4 => element(random, depth),
        5 => format!("({a}, {b})"),
        6 => format!("({a} > 3 ? {b} : 2)"),
        7 => format!("({a} {} (({b} & 3) + 1))", random.pick(&["/", "%", ">>"])),
        8 => format!("(({a} & 7) << ({b} & 3))"),
        9 => format!(
            "({} {} {})",
            float(random, depth - 1),
            random.pick(&["<", ">="]),
            float(random, depth - 1)
        ),
        _ => format!(
            "({a} {} {b})",
            random.pick(&["+", "+", "+", "-", "-", "-", "*", "*", "&", "|", "^", "<", ">", "==", "<="])
        ),
    }
}

fn float(random: &mut Random, depth: usize) -> String {
    if depth == 0 {
        return random
            .pick(&["x", "x", "fstep(&s)", "fstep(&s)", "fstep(&s)", "(float)k", "2.0f", "(-0.5)", "*s.x"])
            .to_owned();
    }
    let [a, b] = [(); 2].map(|()| {
        let depth = random.below(depth);
        float(random, depth)
    });
    match random.below(10) {
        0 => format!("(-{a})"),
        1 => format!("({}){a}", random.pick(&["float", "double"])),
        2 => format!("({} {} {b})", random.pick(&["k", "step(&s)", "h"]), random.pick(&["+", "*", "-"])),
        _ => format!("({a} {} {b})", random.pick(&["+", "-", "*"])),
    }
}

pub fn probe(random: &mut Random, number: usize) -> String {
    let depth = 1 + random.below(3);
    let assign = random.pick(&["=", "=", "=", "+=", "-=", "^="]);
    let statement = match random.below(12) {
        0..5 => format!(
            "{} r = {};",
            random.pick(&["int", "int", "long", "unsigned", "short"]),
            integer(random, depth)
        ),
        5..7 => format!("{} r = {};", random.pick(&["float", "double"]), float(random, depth)),
        7 => format!(
            "int r = {} {assign} {} & 15;",
            random.pick(&["k", "h", "s.bits"]),
            integer(random, depth - 1)
        ),
        8 => {
            let value = random.pick(&["qstep(&s)", "s.q[s.i + 2]", "s.q[step(&s) & 1 | 2]"]);
            format!("int r = 0; s.q[({}) & 1] = {value};", integer(random, depth - 1))
        }
        _ => format!("int r = 0; {} {assign} {};", element(random, depth), integer(random, depth - 1)),
    };
    format!("PROBE({number}) {{ START {statement} return digest(&s, r % 1000); }}")
        .replace("r % 1000", if statement.starts_with(['f', 'd']) { "r" } else { "r % 1000" })
}
