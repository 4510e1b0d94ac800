//! Tables of bytes. One shuffle looks up 16 entries for all lanes, and the higher bits of each
//! subscript choose among the results.
//!
//! ```text
//! y[i] = digits[x[i] & 31]   =>   k = x[i..];  y[i..] = k & 16 ? lookup(digits[16..], k & 15) : lookup(digits[..16], k & 15)
//! ```

use super::Obstacle;
use super::narrow::in_32_bits;
use super::plan::Plan;
use super::values::wrapped;
use super::widen::Widener;
use crate::analysis::facts::Facts;
use crate::ir::{BufferId, BufferKind, Expr, ExprKind, Loc, Program, Scalar, accesses};

/// With more entries for each lane of a register, single loads are quicker.
const MOST_ENTRIES_A_LANE: i128 = 8;

/// A load that shuffles can make.
pub struct Lookup {
    /// The subscript, in 32 bits or fewer.
    pub number: Expr,
    /// How many entries it may reach.
    pub entries: i128,
    /// The type of byte that holds them all.
    byte: Scalar,
}

impl Lookup {
    /// For lanes of so many bytes.
    pub fn of(
        program: &Program,
        plan: &Plan,
        buffer: BufferId,
        offset: &Expr,
        lane_bytes: u32,
    ) -> Option<Lookup> {
        let number = offset.unwidened().cloned().or_else(|| in_32_bits(offset))?;
        let ((least, greatest), element) = (Facts::default().range(&number), program[buffer].element);
        let (entries, byte) = match &program[buffer].kind {
            BufferKind::Table(values) => {
                let used = values
                    .iter()
                    .take(greatest.clamp(0, 256) as usize + 1)
                    .map(Expr::as_int)
                    .collect::<Option<Vec<i128>>>()?;
                let range = (*used.iter().min()?, *used.iter().max()?);
                (used.len() as i128, [Scalar::U8, Scalar::I8].into_iter().find(|byte| byte.holds(range))?)
            }
            _ => (least >= 0 && element.bytes() == 1 && plan.constant.contains(&buffer))
                .then_some((greatest + 1, element))?,
        };
        let most = (MOST_ENTRIES_A_LANE * i128::from(plan.isa.vector_bytes() / lane_bytes)).min(256);
        let is_whole = entries % 16 == 0 || matches!(program[buffer].kind, BufferKind::Table(_));
        (entries <= most && is_whole && element.is_integer() && plan.isa.table().looks_up_bytes)
            .then_some(Lookup { number, entries, byte })
    }
}

/// That each table which is not a constant is as long as its subscripts may reach.
pub fn are_tables_whole(program: &Program, plan: &Plan) -> Expr {
    let tables = accesses(&plan.body)
        .into_iter()
        .filter(|access| !matches!(program[access.buffer].kind, BufferKind::Table(_)));
    let test = |buffer, offset: &Expr| {
        Some(
            Expr::int(Scalar::Index, Lookup::of(program, plan, buffer, offset, 1)?.entries)
                .at_most(Expr::end(buffer)),
        )
    };
    Expr::all(
        tables
            .filter(|access| plan.stride(&access.offset).is_irregular())
            .filter_map(|access| test(access.buffer, &access.offset)),
    )
}

/// Sixteen entries.
fn piece(program: &Program, buffer: BufferId, first: usize, loc: Loc) -> Expr {
    let BufferKind::Table(values) = &program[buffer].kind else {
        return Expr::load(buffer, Expr::index(first as i64), program[buffer].element.lanes(16), loc)
            .bitcast(Scalar::U8.lanes(16));
    };
    Expr::vector(
        (first..first + 16)
            .map(|at| Expr::int(Scalar::U8, values.get(at).and_then(Expr::as_int).unwrap_or(0)))
            .collect(),
    )
}

impl Widener<'_> {
    /// `None` unless the load is from such a table.
    pub fn look_up(&mut self, buffer: BufferId, offset: &Expr) -> Option<Result<Expr, Obstacle>> {
        let holder = self.holder(self.program[buffer].element);
        let Lookup { number, entries, byte } =
            Lookup::of(self.program, self.plan, buffer, offset, holder.scalar.bytes())?;
        let bytes = Some(Scalar::U8.lanes(holder.bytes())).filter(|bytes| bytes.lanes >= 16)?;
        Some(self.value(&number).map(|numbers| {
            let numbers = self.named("numbers", numbers.cast(holder.scalar).bitcast(bytes));
            let low = if entries > 16 {
                self.named("entry", numbers.clone() & Expr::whole(bytes, 15))
            } else {
                numbers.clone()
            };
            let look_up = |first| {
                Expr::new(
                    ExprKind::Lookup(piece(self.program, buffer, first, self.loc), low.clone()),
                    bytes,
                    self.loc,
                )
            };
            let (mut found, mut bit): (Vec<Expr>, _) =
                ((0..entries as usize).step_by(16).map(look_up).collect(), 16);
            while found.len() > 1 {
                let is_clear = self
                    .named("is_clear", (numbers.clone() & Expr::whole(bytes, bit)).equals(Expr::zero(bytes)));
                let choose = |pair: &[Expr]| {
                    pair.iter().cloned().reduce(|first, second| Expr::select(is_clear.clone(), first, second))
                };
                (found, bit) = (found.chunks(2).filter_map(choose).collect(), 2 * bit);
            }
            wrapped(found.remove(0).bitcast(holder.mask()), byte).bitcast(holder)
        }))
    }
}
