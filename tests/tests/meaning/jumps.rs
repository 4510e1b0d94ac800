//! Random `goto`s and cases, into and out of branches and loops, from a few labels to many.

use locality_tests::harness::Random;

/// `fuel` ends every run.
pub const PRELUDE: &str =
    "#define STEP(k) if (--fuel < 0) return sum; sum = sum * 31 + k;\n#define BIT (sum >> 7 & 1)\n";

struct Writer<'r> {
    random: &'r mut Random,
    labels: usize,
    written: usize,
    /// One jump in so many may lead backward.
    odds_of_backward: usize,
}

impl Writer<'_> {
    fn jump(&mut self) -> String {
        let first = if self.random.below(self.odds_of_backward) == 0 { 0 } else { self.written };
        format!("goto l{};", first + self.random.below(self.labels + 1 - first))
    }

    fn block(&mut self, depth: usize) -> String {
        (0..1 + self.random.below(3)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        let step = format!("STEP({}) ", self.random.below(1000));
        match self.random.below(if depth == 0 { 6 } else { 9 }) {
            0..4 if self.written < self.labels => {
                self.written += 1;
                format!("l{}: {step}", self.written - 1)
            }
            0..6 => format!("{step}if (BIT) {} ", self.jump()),
            6 => format!("if (BIT) {{ {}}} else {{ {}}} ", self.block(depth - 1), self.block(depth - 1)),
            7 => format!(
                "while (BIT) {{ {step}{}if (sum % 5 == 0) continue; {step}if (sum % 3 == 0) break; }} ",
                self.block(depth - 1)
            ),
            _ => format!(
                "switch (sum % 4) {{ case 0: {}case 1: {step}break; default: {}}} ",
                self.block(depth - 1),
                self.block(depth - 1)
            ),
        }
    }
}

pub fn probe(random: &mut Random, number: usize) -> String {
    let (labels, depth) = (random.pick(&[2, 4, 4, 8, 12, 30]), random.below(3));
    let mut writer = Writer { odds_of_backward: random.pick(&[1, 4, 1000]), random, labels, written: 0 };
    let mut body = String::new();
    while writer.written < labels {
        body += &writer.statement(depth);
    }
    format!("PROBE({number}) {{ unsigned sum = n; int fuel = 200; {body}l{labels}: return sum; }}")
}
