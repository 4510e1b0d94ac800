//! Seeded loops of the kinds that the vectoriser takes, mixed in ways that nobody would write.

use locality_tests::harness::Random;

/// Each type, an input of it and a buffer of it that is read and written.
const TYPES: [(&str, &str, &str); 6] = [
    ("float", "x", "y"),
    ("int", "k", "m"),
    ("uint8_t", "p", "q"),
    ("int16_t", "s", "t"),
    ("unsigned", "u", "v"),
    ("double", "d", "e"),
];
const LOOPS: usize = 10;

/// A kernel `f`, each of whose loops has a part of every written buffer to itself.
pub fn kernel(seed: u64) -> String {
    let mut random = Random::named(seed, "loops");
    let buffers = TYPES.map(|(ty, input, output)| format!("const {ty} *{input}, {ty} *{output}")).join(", ");
    let loops: String = (0..LOOPS).map(|number| Loop::new(&mut random, number).text()).collect();
    // With slices as long as any branch needs, no call is handed to the general version.
    let ends = TYPES.map(|(_, input, output)| {
        format!("{output}[{LOOPS} * (12 * n + 12)] = 0 < {input}[n * (n / 4) + 4 * n + 256];")
    });
    format!(
        "#include <math.h>\n#include <stdint.h>\nvoid f({buffers}, double *totals, int n) {{\n{loops}{}}}\n",
        ends.join("\n")
    )
}

struct Loop<'a> {
    random: &'a mut Random,
    number: usize,
    /// How many of `TYPES` it uses.
    types: usize,
    /// The size of each iteration's record in the written buffers.
    stride: usize,
    is_reversed: bool,
    in_inner_loop: bool,
}

impl<'a> Loop<'a> {
    fn new(random: &'a mut Random, number: usize) -> Self {
        let (types, stride) = (1 + random.below(TYPES.len()), random.pick(&[1, 1, 1, 2, 3, 4, 5, 12]));
        Loop { is_reversed: random.below(8) == 0, random, number, types, stride, in_inner_loop: false }
    }

    fn text(&mut self) -> String {
        let (first, carried) = (self.random.below(3), self.ty().0);
        let mut body = format!("{} a = 2, b = 1; a = {};", self.ty().0, self.small(1));
        body.extend((0..1 + self.random.below(4)).map(|_| self.stmt(2)).collect::<Vec<_>>());
        if self.random.below(3) == 0 {
            let item = self.small(1);
            body += &format!(" {carried} item = {item}; ");
            body += self.random.pick(&[
                "total += item;",
                "if (item > total) total = item;",
                "total = total < item ? total : item;",
                "if (item <= total) { total = item; at = i; }",
                "if (a > 2) at++;",
                "total = item;",
            ]);
        }
        let totals = format!("totals[{0}] = total; totals[{0} + 1] = at;", 2 * self.number);
        format!(
            "{{ {carried} total = 3; int at = 0;\nfor (int i = {first}; i < n; i++) {{ {body} }}\n{totals} }}\n"
        )
    }

    fn ty(&mut self) -> (&'static str, &'static str, &'static str) {
        TYPES[self.random.below(self.types)]
    }

    fn own_element(&mut self) -> String {
        let (at, field) = (if self.is_reversed { "(n - i)" } else { "i" }, self.random.below(self.stride));
        format!("{}[{} * (12 * n + 12) + {} * {at} + {field}]", self.ty().2, self.number, self.stride)
    }

    fn input(&mut self) -> String {
        let plain = [
            "i",
            "i",
            "i + 1",
            "2 * i",
            "2 * i + 1",
            "3 * i + 2",
            "4 * i",
            "n - i",
            "1",
            "i / 2",
            "p[i]",
            "i > 1 ? i - 2 : 0",
        ];
        let at = match self.in_inner_loop && self.random.below(2) == 0 {
            true => self.random.pick(&["j", "i + j", "i * (n / 4) + j"]),
            false => self.random.pick(&plain),
        };
        format!("{}[{at}]", self.ty().1)
    }

    fn stmt(&mut self, depth: usize) -> String {
        match self.random.below(if depth == 0 { 5 } else { 9 }) {
            0..=2 => format!(" {} = {};", self.own_element(), self.small(2)),
            3 | 4 => format!(" {} = {};", self.random.pick(&["a", "b"]), self.small(2)),
            5 | 6 => format!(" if ({}) {{{} }}", self.condition(1), self.stmt(depth - 1)),
            7 => format!(
                " if ({}) {{{}{} }} else {{{} }}",
                self.condition(1),
                self.stmt(0),
                self.stmt(0),
                self.stmt(depth - 1)
            ),
            _ if self.in_inner_loop => self.stmt(0),
            _ => {
                self.in_inner_loop = true;
                let (end, body) = (self.random.pick(&["3", "n / 4"]), self.stmt(depth - 1));
                let text =
                    format!(" for (int j = 0; j < {end}; j++) {{ b = {};{body} }}", self.bounded("b + a"));
                self.in_inner_loop = false;
                text
            }
        }
    }

    /// `value` brought into the range of every type, so that C defines its conversion.
    fn bounded(&self, value: &str) -> String {
        format!("fmin{0}(fmax{0}({value}, 0), 200)", if self.types == TYPES.len() { "" } else { "f" })
    }

    fn small(&mut self, depth: usize) -> String {
        let value = self.value(depth);
        self.bounded(&format!("({value}) * 7"))
    }

    fn condition(&mut self, depth: usize) -> String {
        match self.random.below(if depth == 0 { 4 } else { 6 }) {
            0 => self.random.pick(&["i < 5", "i + 2 < n", "n > 20", "i != 7", "i % 2 == 0"]).to_owned(),
            1..=3 => {
                format!("{} {} {}", self.value(depth), self.random.pick(&["<", ">=", "!="]), self.value(0))
            }
            _ => format!(
                "({}) {} !({})",
                self.condition(0),
                self.random.pick(&["&&", "||"]),
                self.condition(0)
            ),
        }
    }

    fn value(&mut self, depth: usize) -> String {
        match self.random.below(if depth == 0 { 6 } else { 12 }) {
            0..=2 => self.input(),
            3 => self.own_element(),
            4 | 5 => self.random.pick(&["a", "b", "i", "2", "0.3f"]).to_owned(),
            6..=8 => format!(
                "({} {} {})",
                self.value(depth - 1),
                self.random.pick(&["+", "-", "*"]),
                self.value(depth - 1)
            ),
            9 => format!("({} ? {} : {})", self.condition(0), self.value(depth - 1), self.value(depth - 1)),
            10 => format!(
                "(({})(int){} {})",
                self.random.pick(&["int8_t", "uint16_t"]),
                self.small(0),
                self.random.pick(&[">> 1", "/ 3", "^ 77"])
            ),
            _ => format!("sqrtf(fabsf({}))", self.value(depth - 1)),
        }
    }
}
