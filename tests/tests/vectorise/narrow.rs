//! Seeded loops over 8- and 16-bit integers, whose ranges lie on both sides of what a lane holds.

use locality_tests::harness::Random;

const LOOPS: usize = 12;
const BUFFERS: [(&str, &str, &str); 4] =
    [("uint8_t", "p", "q"), ("int8_t", "a", "b"), ("int16_t", "s", "t"), ("uint16_t", "u", "v")];

pub fn kernel(seed: u64) -> String {
    let mut random = Random::named(seed, "narrow");
    let buffers =
        BUFFERS.map(|(ty, input, output)| format!("const {ty} *{input}, {ty} *{output}")).join(", ");
    let mut text = format!("#include <stdint.h>\n#include <stdlib.h>\nvoid f({buffers}, int n) {{\n");
    for number in 0..LOOPS {
        text += &Loop { types: 1 + random.below(BUFFERS.len()), random: &mut random }.text(number);
    }
    let ends = BUFFERS.map(|(_, input, output)| format!("{output}[{LOOPS} * n] = {input}[n + 8];\n"));
    text + &ends.concat() + "}\n"
}

struct Loop<'a> {
    random: &'a mut Random,
    /// How many of `BUFFERS` it uses.
    types: usize,
}

impl Loop<'_> {
    fn buffer(&mut self) -> (&'static str, &'static str, &'static str) {
        BUFFERS[self.random.below(self.types)]
    }

    fn text(&mut self, number: usize) -> String {
        let (ty, first) = (self.random.pick(&["int", "unsigned", "uint8_t", "int16_t"]), self.input());
        let (value, test) = (self.value(2), self.test());
        let update = match self.random.below(4) {
            0 => format!("x = {value};"),
            1 => format!("if ({test}) x = {value};"),
            2 => format!("if ({test}) x = {value}; else x = {};", self.value(1)),
            _ => format!(
                "for (int j = 0; j < n % 5; j++) x = p[i + j] {} x ? p[i + j] : {value};",
                self.comparison()
            ),
        };
        let guard = if self.random.below(4) == 0 { format!("if ({})", self.test()) } else { String::new() };
        let store = format!("{guard} {}[{number} * n + i] = {};", self.buffer().2, self.value(2));
        format!("for (int i = 0; i < n; i++) {{ {ty} x = {first}; {update} {store} }}\n")
    }

    fn input(&mut self) -> String {
        format!("{}[i + {}]", self.buffer().1, self.random.below(3))
    }

    fn comparison(&mut self) -> &'static str {
        self.random.pick(&["<", "<=", ">", "==", "!="])
    }

    fn test(&mut self) -> String {
        format!("{} {} {}", self.value(1), self.comparison(), self.value(0))
    }

    fn value(&mut self, depth: usize) -> String {
        let choice = self.random.below(if depth == 0 { 4 } else { 12 });
        let mut operand = || self.value(depth - 1);
        match choice {
            0 | 1 => self.input(),
            2 => "x".to_owned(),
            3 => self.random.pick(&["1", "100", "127", "128", "255", "256", "(-3)", "n"]).to_owned(),
            4..=6 => {
                format!("({} {} {})", operand(), self.random.pick(&["+", "-", "&", "|", "^"]), self.value(0))
            }
            7 | 8 => format!(
                "({} {})",
                operand(),
                self.random.pick(&[">> 1", ">> 7", "/ 3", "% 10", "* 5", "* 257"])
            ),
            9 => format!(
                "({1}){0}",
                operand(),
                self.random.pick(&["uint8_t", "int8_t", "int16_t", "uint16_t"])
            ),
            10 => format!("abs({} - {})", self.input(), self.input()),
            _ => {
                let (a, b) = (operand(), operand());
                format!("({a} {} {b} ? {a} : {b})", self.comparison())
            }
        }
    }
}
