//! Random C whose interest lies in its loops and subscripts, with no regard for staying in bounds.

use locality_cli::harness::Random;

const TYPES: [&str; 9] =
    ["int", "int", "int", "int", "unsigned", "long", "unsigned long", "short", "unsigned char"];

pub struct Generator {
    random: Random,
    /// Integers in scope, the latest last.
    names: Vec<String>,
    count: usize,
}

impl Generator {
    /// `int f(int *x, const int *y, A n, B m, C s)`.
    pub fn function(seed: u64) -> String {
        let names = ["s", "m", "n", "k"].map(String::from).into();
        let mut this = Generator { random: Random::new(seed), names, count: 0 };
        let [n, m, s, k] = [(); 4].map(|()| this.random.pick(&TYPES));
        let body = [this.looped(2), this.statement(1)].concat();
        format!(
            "int f(int *x, const int *y, {n} n, {m} m, {s} s) {{\n{k} k = 0; int *p = x, sum = 0;\n{body}return sum + k;\n}}\n"
        )
    }

    fn name(&mut self) -> String {
        let back = self.random.below(self.names.len()).min(self.random.below(self.names.len()));
        self.names[self.names.len() - 1 - back].clone()
    }

    fn size(&mut self) -> String {
        let (a, b) = (self.random.pick(&["n", "n", "m"]), self.name());
        let forms = [
            a.into(),
            a.into(),
            a.into(),
            format!("{a} - 1"),
            format!("{a} / 2"),
            format!("{a} * m"),
            b,
            "y[1]".into(),
            "4".into(),
        ];
        self.random.pick(&forms)
    }

    fn index(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.name();
        }
        let (a, b, c) = (self.index(depth - 1), self.name(), 1 + self.random.below(4));
        let ty = self.random.pick(&TYPES);
        match self.random.below(24) {
            22 => format!(
                "(int)({a} * {})",
                self.random.pick(&["0.75f", "(m / 3.0f)", "((float)m / s)", "(-1.5 * s)"])
            ),
            23 => format!("(int)(({a} - {c}.5f) * ((float)n / m) + s)"),
            0..4 => a,
            4..6 => format!("({a} + {c})"),
            6 => format!("({a} - {c})"),
            7 => format!("({a} + {b})"),
            8 => format!("({b} * m + {a})"),
            9 => format!("({a} * s)"),
            10 => format!("(n - 1 - {a})"),
            11 => format!("({a} / {c})"),
            12 => format!("({a} % {b})"),
            13 => format!("({a} >> 1)"),
            14 => format!("({a} & {})", self.random.pick(&["3", "~1", "(m - 1)"])),
            15 => format!("({a} < 1 ? 0 : {a} - 1)"),
            16 => format!("({a} >= {b} ? {b} - 1 : {a})"),
            17 => format!("y[{a}]"),
            18 => format!("({ty}){a}"),
            19 => format!("({a} / {b})"),
            20 => format!("({a} + ({b} > {c}))"),
            _ => format!("{c} * {a}"),
        }
    }

    fn test(&mut self) -> String {
        let (a, b, op) = (self.index(1), self.size(), self.random.pick(&["<", "<=", ">", ">=", "==", "!="]));
        match self.random.below(8) {
            0 => format!("(unsigned)({a} - 1) < (unsigned)({b})"),
            1 => format!("y[{a}] {op} 2"),
            2 => format!("{a} > 0 && {a} < {b}"),
            3 => format!("{a} == 0 || {a} {op} {b}"),
            _ => format!("{a} {op} {b}"),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let (a, b) = (self.index(2), self.index(1));
        match self.random.below(if depth == 0 { 14 } else { 20 }) {
            0..3 => format!("x[{a}] += 1;\n"),
            3 => format!("sum += y[{a}] + y[{a} + 1];\n"),
            4 => format!("sum += {} ? y[{b}] : 1;\n", self.test()),
            5 => "*p++ += 2;\n".into(),
            6 => self.random.pick(&["x[k++] += 3;\n", "k += s;\n", "p += s; *p += 4;\n"]).into(),
            7 => format!("k = {b};\n"),
            8 => format!("if ({}) k = {b};\n", self.test()),
            9 => format!("{{ int t[{} + 1]; t[{b}] = 5; sum += t[0]; }}\n", self.size()),
            10 => {
                let (size, other) = (self.size(), self.size());
                let fold = self.random.pick(&[
                    "k = k < 0 ? -1 - k : 2 * n - 1 - k",
                    "k = k < 0 ? k + 3 : k / 2",
                    "k -= m",
                ]);
                format!(
                    "k = {b};\nwhile (k < 0 || k >= {size}) {fold};\nx[{}] += 6;\n",
                    self.random.pick(&["k", "k * s", &format!("k + {other}")])
                )
            }
            11 => {
                let (first, second) = (self.test(), self.test());
                format!(
                    "{{ const int *q = {first} ? y + {b} : {second} ? x + m : y; for (int j = 0; j < n; j++) sum += q[j]; }}\n"
                )
            }
            12 | 13 => {
                let wrap = self.random.pick(&[
                    "if (++k >= RING) k = 0",
                    "if (++k == RING) k = 0",
                    "k = (k + 1) % RING",
                    "if (--k < 0) k = RING - 1",
                    "k = k ? k - 1 : RING - 1",
                    "k = (k + RING - 1) % RING",
                    "if (++k > RING) k = 0",
                    "if (++k >= RING) k = 1",
                ]);
                let (ring, at) = (
                    self.random.pick(&["m", "m", "s", "3", "(m + 22)", "25"]),
                    self.random.pick(&["k", "(k + s) % RING"]),
                );
                format!("{{ int j = 0; for (; j < 9 * n; j++) {{ x[{at}] += j; {wrap}; }} }}\n")
                    .replace("RING", ring)
            }
            14 => format!(
                "if ({}) {{ {} }} else {{ {} }}\n",
                self.test(),
                self.statement(depth - 1),
                self.statement(0)
            ),
            15 => format!("if ({}) return sum;\n", self.test()),
            _ => self.looped(depth - 1),
        }
    }

    fn looped(&mut self, depth: u32) -> String {
        self.count += 1;
        let (i, ty, end, other) =
            (format!("i{}", self.count), self.random.pick(&TYPES), self.size(), self.size());
        let start =
            if self.random.below(4) == 0 { self.name() } else { self.random.pick(&["0", "0", "1"]).into() };
        self.names.push(i.clone());
        let mut body: String = (0..=self.random.below(2)).map(|_| self.statement(depth)).collect();
        if self.random.below(6) == 0 {
            body = format!("if ({}) {};\n{body}", self.test(), self.random.pick(&["break", "continue"]));
        }
        self.names.pop();
        let head = match self.random.below(15) {
            14 => format!("for ({ty} {i} = {end}; {i} > {start} && {i}--;)"),
            0..4 => format!("for ({ty} {i} = {start}; {i} < {end}; {i}++)"),
            4 => format!("for ({ty} {i} = {start}; {i} <= {end}; {i} += 2)"),
            5 => format!("for ({ty} {i} = {start}; {i} + 3 <= {end}; {i} += 3, k++)"),
            6 => format!("for ({ty} {i} = {start}; {i} < {end}; {i} += s)"),
            7 => format!("for ({ty} {i} = {start}; {i} != {end}; {i}++)"),
            8 => format!("for ({ty} {i} = {end}; {i}-- > 0;)"),
            9 => format!("for ({ty} {i} = {end} - 1; {i} >= {start}; {i}--)"),
            10 => format!("for ({ty} {i} = {start}; {i} < {end} && {i} < {other}; {i}++)"),
            11 => format!("for ({ty} {i} = {start}; {i} < {end} && y[{i}] != 3; {i}++)"),
            12 => format!("for ({ty} {i} = 1; {i} < {end}; {i} *= 2)"),
            _ => {
                return format!(
                    "{{ {ty} {i} = {end}; do {{\n{body}}} while (--{i} {}); }}\n",
                    self.random.pick(&["", "> 0"])
                );
            }
        };
        format!("{head} {{\n{body}}}\n")
    }
}
