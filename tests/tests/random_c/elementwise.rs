//! Random loops of the kind that runs in vector lanes. They reach no element past the 80th.

use crate::Generator;
use crate::expression::{COMPARISONS, INTEGER_TYPES};

const INTEGER_ELEMENTS: &str = "ints[e] bytes[e] shorts[e] longs[e]";
const FLOAT_ELEMENTS: &str = "floats[e] floats[e] doubles[e]";

impl Generator {
    pub fn elementwise_loop(&mut self) -> String {
        let body: String = (0..=self.random.below(4) / 3).map(|_| self.lane_statement()).collect();
        format!("for (int e = {}; e < many; e++) {{\n{body}}}\n", self.random.below(2))
    }

    fn lane_statement(&mut self) -> String {
        match self.random.below(8) {
            0..3 => format!(
                "{} {} {};\n",
                self.pick(INTEGER_ELEMENTS),
                self.pick("= += ^="),
                self.lane_integer(2)
            ),
            3..5 => format!("{} {} {};\n", self.pick(FLOAT_ELEMENTS), self.pick("= +="), self.lane_float(2)),
            5 => format!("{} {} {};\n", self.pick("i u l w"), self.pick("+= ^= |="), self.lane_integer(1)),
            _ => format!("if {} {}", self.lane_test(0), self.lane_statement()),
        }
    }

    fn lane_test(&mut self, depth: u32) -> String {
        let (a, b) = match self.random.below(3) {
            0 => (self.lane_integer(depth), self.lane_integer(0)),
            1 => (format!("(unsigned){}", self.lane_integer(depth)), self.lane_integer(0)),
            _ => (self.lane_float(depth), self.lane_float(0)),
        };
        format!("({a} {} {b})", self.pick(COMPARISONS))
    }

    fn lane_integer(&mut self, depth: u32) -> String {
        let Some(inner) = depth.checked_sub(1) else {
            let others = "(unsigned)ints[e] (int8_t)bytes[e] (uint16_t)shorts[e] e c 3 1000003u";
            let leaves = self.random.pick(&[INTEGER_ELEMENTS, others]);
            return self.pick(leaves).to_owned();
        };
        let (a, b) = (self.lane_integer(inner), self.lane_integer(inner));
        match self.random.below(9) {
            0..3 => format!("({a} {} {b})", self.pick("+ - * & | ^")),
            3 => format!("({a} {})", self.pick("<<3 >>2 /7 %5 /4")),
            4 => format!("(({}){a})", self.pick(INTEGER_TYPES)),
            5 => format!("({a} {} {b} ? {a} : {b})", self.pick("< >")),
            6 => format!("({} ? {a} : {b})", self.lane_test(inner)),
            7 => format!("(int)fminf(fmaxf({} * 99, -999), 999)", self.lane_float(inner)),
            _ => format!("abs((short){a})"),
        }
    }

    fn lane_float(&mut self, depth: u32) -> String {
        let Some(inner) = depth.checked_sub(1) else {
            let leaves =
                self.random.pick(&[FLOAT_ELEMENTS, FLOAT_ELEMENTS, "f 0.0f -0.0f 2.5f sqrtf(floats[e])"]);
            return self.pick(leaves).to_owned();
        };
        let (a, b) = (self.lane_float(inner), self.lane_float(inner));
        match self.random.below(8) {
            0 => format!("({a} {} {b})", self.pick("+ - * /")),
            1 => format!("({a} * {} + {b})", self.pick(FLOAT_ELEMENTS)),
            2 | 3 => format!("{}({a} * 3)", self.pick("fabsf floorf ceilf truncf roundf rintf floor sqrt")),
            4 => {
                let b = if self.random.below(2) == 0 { "0.0f" } else { &b };
                format!("({a} {} {b} ? {a} : {b})", self.pick("< <= > >="))
            }
            5 => format!("({} ? {a} : {b})", self.lane_test(inner)),
            6 => format!("{}({a}, {b})", self.pick("fminf fmax")),
            _ => format!("(({}){})", self.pick("float double"), self.lane_integer(inner)),
        }
    }
}
