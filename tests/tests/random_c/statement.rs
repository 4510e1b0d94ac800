//! Random statements. Every loop has a counter, and every jump backward burns fuel.

use crate::Generator;

impl Generator {
    pub fn body(&mut self) -> String {
        let mut text = self.elementwise_loop() + &self.elementwise_loop() + &self.block(4, 2, false);
        text.extend(self.awaited.iter().map(|label| format!("{label}:;\n")));
        self.declarations.clone() + &text
    }

    fn block(&mut self, most: usize, depth: u32, in_loop: bool) -> String {
        (0..=most / 2 + self.random.below(most / 2 + 1))
            .map(|_| self.statement(depth, in_loop) + "\n")
            .collect()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> String {
        self.changeable = vec!["up", "down", "held"];
        let label = match self.random.below(8) {
            0 | 1 if !self.awaited.is_empty() => self.awaited.pop(),
            2 if !in_loop => Some(self.name("back")),
            _ => None,
        };
        self.placed.extend(label.clone());
        let statement = match self.random.below(if depth == 0 { 10 } else { 18 }) {
            0..6 => self.assignment(),
            6..9 => self.rarity(),
            9 => self.jump(in_loop),
            10..12 => {
                let (test, then) = (self.condition(1), self.block(1, depth - 1, in_loop));
                let otherwise =
                    if self.random.below(2) == 0 { self.block(1, depth - 1, in_loop) } else { String::new() };
                format!("if {test} {{\n{then}}} else {{\n{otherwise}}}")
            }
            12 => self.switch(depth - 1, in_loop),
            _ => self.repetition(depth - 1),
        };
        label.map(|label| label + ": ").unwrap_or_default() + &statement
    }

    fn assignment(&mut self) -> String {
        match self.random.below(10) {
            0..3 => format!("{} {} {};", self.float_place(1), self.pick("= = += -= *= /="), self.number(2)),
            3 => format!("{} {} {};", self.integer_place(1), self.pick("/= %="), self.divisor(1)),
            4 => format!("{} {} {} & 7;", self.integer_place(1), self.pick("<<= >>="), self.integer(1)),
            5 => format!("{}{};", self.integer_place(1), self.pick("++ --")),
            _ => format!(
                "{} {} {};",
                self.integer_place(1),
                self.pick("= = = += -= *= &= |= ^="),
                self.integer(2)
            ),
        }
    }

    fn rarity(&mut self) -> String {
        match self.random.below(11) {
            0 => "{ int *other = p; p = q; q = other; }".to_owned(),
            1 => "m = turned(m);".to_owned(),
            2 => format!(
                "memmove(p + {}, ints + 2, ({} & 7) * sizeof *p);",
                self.random.below(8),
                self.integer(0)
            ),
            3 => format!("memset({} + 1, {}, n);", self.pick("bytes shorts local"), self.integer(0)),
            4 => format!("f = doubles[{}] = {};", self.random.below(16), self.number(1)),
            5 => "{ int rows[2][n + 1]; rows[1][n] = i; rows[0][0] = u; l += rows[1][n] + sizeof rows; }"
                .to_owned(),
            6 => format!("rounds = {} ? halved : whole;", self.condition(0)),
            7 => "{ int listed[] = {held, bump(&held, 2), up, ++up}; l = l * 5 + listed[u & 3]; }".to_owned(),
            8 => format!(
                "for (int r = 3; r--;) {{ short big[200] = {{1}}; for (int k = 0; k < n * r; k++) big[{}] += 3; \
                 for (int k = 0; k < 200; k++) u = u * 3 + big[k]; }}",
                self.pick("k k*5+r 199-k bytes[k]%200")
            ),
            9 => {
                format!("memmove(p + {}, p + {}, 9 * sizeof *p);", self.random.below(4), self.random.below(4))
            }
            _ => format!(
                "{{ uint8_t *to = bytes; short *from = shorts + {}; while (to < bytes + n) *to++ += *from++; }}",
                self.random.below(4)
            ),
        }
    }

    fn jump(&mut self, in_loop: bool) -> String {
        let test = self.condition(0);
        match self.random.below(3) {
            0 if !self.placed.is_empty() => {
                format!("if ({test} && fuel-- > 0) goto {};", self.random.pick(&self.placed))
            }
            0 | 1 if in_loop => format!("if {test} {};", self.pick("break continue")),
            _ => {
                let label = self.name("ahead");
                self.awaited.push(label.clone());
                format!("if {test} goto {label};")
            }
        }
    }

    fn switch(&mut self, depth: u32, in_loop: bool) -> String {
        let mut text = format!("switch ({} % 4) {{\n", self.integer(1));
        let mut labels = vec!["case 0:", "case 1: case -1:", "case 3:", "default:"];
        let endings = self.random.pick(&["break;", "break; ;"]);
        for _ in 0..=self.random.below(4) {
            let label = labels.swap_remove(self.random.below(labels.len()));
            text += &format!("{label} {}{}\n", self.block(0, depth, in_loop), self.pick(endings));
        }
        text + "}"
    }

    /// A jump may land inside a loop, so its counter is a valid subscript at all other times too.
    fn repetition(&mut self, depth: u32) -> String {
        let k = self.name("k");
        let ty = self.pick("int int int unsigned size_t short");
        self.declarations += &format!("{ty} {k} = 1;\n");
        let (head, tail) = self.random.pick(&[
            ("for (@ = 0; @ < n; @++)", ""),
            ("for (@ = 0; @ < n; @++)", ""),
            ("for (@ = 0; @ < 12; ++@)", ""),
            ("for (@ = 1; @ + 2 <= n; @ += 3)", ""),
            ("for (@ = 11; @ > 0; @--)", ""),
            ("for (@ = 1; @ && @ < n; @ *= 2)", ""),
            ("@ = n; while (@--)", ""),
            ("@ = 0; do", " while (++@ < n);"),
        ]);
        self.counters.push(k.clone());
        let labels = self.placed.len();
        let body = self.block(1, depth, true);
        self.counters.pop();
        // Only a jump from inside may land here once the loop has run.
        self.placed.truncate(labels);
        format!("{{ {} {{\n{body}}}{} {k} = 1; }}", head.replace('@', &k), tail.replace('@', &k))
    }
}
