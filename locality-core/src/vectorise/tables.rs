//! Tables of at most 16 bytes, which one shuffle looks up for all lanes.
//!
//! ```text
//! y[i] = digits[x[i] >> 4]   =>   y[i..] = lookup(digits, x[i..] >> 4)
//! ```

use super::Obstacle;
use super::narrow::in_32_bits;
use super::values::wrapped;
use super::widen::Widener;
use crate::analysis::facts::Facts;
use crate::ir::{BufferId, BufferKind, Expr, ExprKind, Program, Scalar};
use crate::target::Isa;

/// The entries, and the type of byte that holds them all, if `buffer` is such a table.
pub fn small_table(program: &Program, buffer: BufferId, isa: Isa) -> Option<(Expr, Scalar)> {
    let BufferKind::Table(values) = &program[buffer].kind else { return None };
    // A string of 16 characters has a zero after them.
    let values = values
        .strip_suffix(&[Expr::zero(program[buffer].element)])
        .filter(|_| values.len() == 17)
        .unwrap_or(values);
    let values: Vec<i128> = values.iter().take(17).map(Expr::as_int).collect::<Option<_>>()?;
    let range = (*values.iter().min()?, *values.iter().max()?);
    let byte = [Scalar::U8, Scalar::I8].into_iter().find(|byte| byte.holds(range))?;
    let entries = (0..16).map(|at| Expr::int(Scalar::U8, values.get(at).copied().unwrap_or(0)));
    let is_small = values.len() <= 16 && program[buffer].element.is_integer();
    (is_small && isa.table().looks_up_bytes).then(|| (Expr::vector(entries.collect()), byte))
}

/// The subscript in 32 bits or fewer, if it cannot reach past the sixteenth entry.
pub fn entry_number(program: &Program, buffer: BufferId, offset: &Expr) -> Option<Expr> {
    let is_short = matches!(&program[buffer].kind, BufferKind::Table(values) if values.len() <= 16);
    let number = offset.unwidened().cloned().or_else(|| in_32_bits(offset))?;
    (is_short || Facts::default().range(&number).1 < 16).then_some(number)
}

impl Widener<'_> {
    /// `None` unless the load is from a small table.
    pub fn look_up(&mut self, buffer: BufferId, offset: &Expr) -> Option<Result<Expr, Obstacle>> {
        let (entries, byte) = small_table(self.program, buffer, self.plan.isa)?;
        let (number, holder) =
            (entry_number(self.program, buffer, offset)?, self.holder(self.program[buffer].element));
        let bytes = Some(Scalar::U8.lanes(holder.bytes())).filter(|bytes| bytes.lanes >= 16)?;
        Some(self.value(&number).map(|numbers| {
            let numbers = numbers.cast(holder.scalar).bitcast(bytes);
            let found = Expr::new(ExprKind::Lookup(entries, numbers), bytes, self.loc);
            wrapped(found.bitcast(holder.mask()), byte).bitcast(holder)
        }))
    }
}
