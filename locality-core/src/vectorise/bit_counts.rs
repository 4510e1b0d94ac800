//! Counts of bits as arithmetic, which every lane has.
//!
//! ```text
//! popcount(v)   =>   v -= v >> 1 & 0x55; v = (v & 0x33) + (v >> 2 & 0x33); (v + (v >> 4)) & 15
//! clz(v)        =>   158 - the exponent of float(v)
//! ```

use crate::analysis::facts::{Facts, ranges_in};
use crate::ir::BinaryOp::Shr;
use crate::ir::{Block, Expr, ExprKind, Program, Scalar, UnaryOp, any_expr, rewrite_stmts};
use crate::rewrite::{Hoist, hoist};

pub fn spell_out_bit_counts(program: &mut Program, body: Block) -> Block {
    if !any_expr(&body, &mut is_count) {
        return body;
    }
    let mut counts = Counts { ranges: ranges_in(&body) };
    rewrite_stmts(body, &mut |mut stmt, out| {
        for expr in stmt.exprs_mut() {
            *expr = hoist(expr, &mut counts, program, out);
        }
        out.push(stmt);
    })
}

fn is_count(expr: &Expr) -> bool {
    matches!(expr.kind(), ExprKind::Call(name, _) if ["__builtin_popcount", "__builtin_clz", "__builtin_ctz"].contains(&&**name))
}

struct Counts {
    ranges: Facts,
}

impl Hoist for Counts {
    fn wants(&self, expr: &Expr) -> bool {
        is_count(expr)
    }

    fn replace(&mut self, call: Expr, program: &mut Program, out: &mut Block) -> Expr {
        let ExprKind::Call(name, operands) = call.kind() else { return call };
        let mut named = |value: Expr| program.define("bits", value, call.loc(), out);
        let (value, is_byte) = (named(operands[0].clone()), self.ranges.range(&operands[0]).1 < 256);
        let count = match &**name {
            "__builtin_popcount" => ones(value, is_byte, &mut named),
            "__builtin_clz" => leading_zeros(value),
            _ => number(31) - leading_zeros(named(value.clone() & Expr::unary(UnaryOp::Neg, value))),
        };
        count.cast(Scalar::I32)
    }
}

fn number(value: u32) -> Expr {
    Expr::int(Scalar::U32, value)
}

fn ones(value: Expr, is_byte: bool, named: &mut dyn FnMut(Expr) -> Expr) -> Expr {
    let each_byte = |mask: u32| number(if is_byte { mask } else { mask * 0x0101_0101 });
    let fold = |value: Expr, by: u32, mask: u32| {
        (value.clone() & each_byte(mask)) + (value.shifted(Shr, by) & each_byte(mask))
    };
    let pairs = named(fold(value, 1, 0x55));
    let nibbles = named(fold(pairs, 2, 0x33));
    let bytes = (nibbles.clone() + nibbles.shifted(Shr, 4)) & each_byte(0x0f);
    if is_byte { bytes } else { (bytes * each_byte(1)).shifted(Shr, 24) }
}

/// With the bit cleared that lies 8 below the highest, the conversion cannot round up to the next power of two.
fn leading_zeros(value: Expr) -> Expr {
    let sparse = value.clone() & !value.shifted(Shr, 8);
    let exponent = sparse.cast(Scalar::I32).cast(Scalar::F32).bitcast(Scalar::U32).shifted(Shr, 23);
    number(158) - exponent.lesser(number(158))
}
