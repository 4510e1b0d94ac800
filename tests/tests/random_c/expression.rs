//! Random expressions.

use crate::Generator;

const INTEGER_CONSTANTS: &str = "0 1 2 3 7 -1 255 -129 65535 2147483647 0x80000000 3u 4294967296 -5L 077 'z' 0xffffffffffffffffull sizeof(mixed)";
const FLOAT_CONSTANTS: &str = "0.5f 1.0 -2.25f 0.1 0.1f 3e-3 0x1.8p1f 1e10f 16777217.0 0.0f -0.0f NAN";
pub const COMPARISONS: &str = "< <= > >= == !=";
pub const INTEGER_TYPES: &str = "char uint8_t short uint16_t int unsigned long uint64_t _Bool";

impl Generator {
    pub fn subscript(&mut self, depth: u32) -> String {
        match self.random.below(6) {
            0..4 if !self.counters.is_empty() => {
                let counter = self.random.pick(&self.counters);
                self.pick("@ @ @ @+1 @+4 15-@ @/2 @^1").replace('@', &counter)
            }
            0 | 4 if depth > 0 => format!("(unsigned){} % 16", self.integer_leaf(depth - 1)),
            _ => self.random.below(16).to_string(),
        }
    }

    pub fn integer_place(&mut self, depth: u32) -> String {
        match self.random.below(5) {
            0 | 1 => self.pick("i u c w l b m.s m.pair[0] m.pair[u&1] m.few m.some").to_owned(),
            _ => format!("{}[{}]", self.pick("ints bytes shorts longs local p"), self.subscript(depth)),
        }
    }

    pub fn float_place(&mut self, depth: u32) -> String {
        match self.random.below(5) {
            0 | 1 => self.pick("f d m.f").to_owned(),
            _ => format!("{}[{}]", self.pick("floats doubles"), self.subscript(depth)),
        }
    }

    fn integer_leaf(&mut self, depth: u32) -> String {
        match self.random.below(10) {
            0 | 1 => format!("({})", self.pick(INTEGER_CONSTANTS)),
            2 => format!("table[{}]", self.subscript(depth)),
            3 if !self.changeable.is_empty() => {
                let changed = self.changeable.swap_remove(self.random.below(self.changeable.len()));
                let forms =
                    if changed == "held" { "bump(&@,3) @++ (@^=5)" } else { "@++ @-- (--@) (@+=77) (@++,@)" };
                self.pick(forms).replace('@', changed)
            }
            _ => self.integer_place(depth),
        }
    }

    pub fn number(&mut self, depth: u32) -> String {
        if self.random.below(3) == 0 { self.float(depth) } else { self.integer(depth) }
    }

    pub fn condition(&mut self, depth: u32) -> String {
        match self.random.below(6) {
            0 if depth > 0 => format!(
                "({} {} {})",
                self.condition(depth - 1),
                self.pick("&& ||"),
                self.condition(depth - 1)
            ),
            1 => format!("({} & 1)", self.integer(depth)),
            2 => format!("(!{})", self.number(depth)),
            3 => format!("(!({} {} {}))", self.float(0), self.pick(COMPARISONS), self.float(0)),
            _ => format!("({} {} {})", self.number(depth), self.pick(COMPARISONS), self.number(0)),
        }
    }

    pub fn integer(&mut self, depth: u32) -> String {
        let Some(inner) = depth.checked_sub(1) else { return self.integer_leaf(1) };
        match self.random.below(14) {
            0..5 => format!("({} {} {})", self.integer(inner), self.pick("+ - * & | ^"), self.integer(inner)),
            5 => format!("({} {} ({} & 15))", self.integer(inner), self.pick("<< >>"), self.integer(inner)),
            6 => format!("({} {} {})", self.integer(inner), self.pick("/ %"), self.divisor(inner)),
            7 => format!("({} {})", self.pick("- ~ +"), self.integer(inner)),
            8 => format!("(({}){})", self.pick(INTEGER_TYPES), self.integer(inner)),
            9 => self.condition(inner),
            10 => format!("({} ? {} : {})", self.condition(inner), self.integer(inner), self.integer(inner)),
            11 => format!("{}({})", self.pick("whole rounds"), self.float(inner)),
            12 => format!("abs((short){})", self.integer(inner)),
            _ => self.integer_leaf(1),
        }
    }

    /// Neither 0 nor -1.
    pub fn divisor(&mut self, depth: u32) -> String {
        format!("((int)({} & 15) {})", self.integer(depth), self.pick("+1 -20 +1u +3L"))
    }

    pub fn float(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        match self.random.below(if depth == 0 { 3 } else { 13 }) {
            0 => format!("({})", self.pick(FLOAT_CONSTANTS)),
            1 | 2 => self.float_place(1),
            3..6 => format!("({} {} {})", self.float(inner), self.pick("+ - * /"), self.number(inner)),
            6 => format!("({} {} {})", self.integer(inner), self.pick("+ *"), self.float(inner)),
            7 => format!("(({}){})", self.pick("float double"), self.number(inner)),
            8 => format!("({} ? {} : {})", self.condition(inner), self.float(inner), self.number(inner)),
            9 => format!(
                "{}({})",
                self.pick("fabsf sqrt sqrtf floorf ceil rintf round sinf exp"),
                self.float(inner)
            ),
            10 => format!("{}({}, {})", self.pick("fminf fmax fmodf"), self.float(inner), self.float(inner)),
            11 => {
                let (a, b) = (self.float(0), self.float(0));
                format!("({a} {} {b} ? {a} : {b})", self.pick(COMPARISONS))
            }
            _ => format!("(-{})", self.float(inner)),
        }
    }
}
