//! Loads and stores: how their lanes lie in memory, and which lanes may be touched.

use std::collections::{BTreeMap, BTreeSet};

use super::Obstacle;
use super::values::{blend, constants};
use super::variables::Vars;
use super::widen::Widener;
use crate::analysis::poly::Poly;
use crate::ir::{
    BufferId, BufferKind, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, Type, VarId, accesses,
    stored_buffers,
};
use crate::machine::Isa;

/// Up to this stride, whole vectors are moved and shuffled.
const MOST_NEAR_STRIDE: i128 = 8;

/// How an offset moves from one lane to the next.
pub enum Stride {
    Same,
    Near(i32),
    /// By a large step, or one known only at run time.
    Far(Poly),
    Irregular,
}

/// A buffer, and an offset without its constant term. That term names a field of the record which
/// each lane has there.
pub type Record = (BufferId, Poly);

/// The fields that are accessed in each record.
pub type Known = BTreeMap<Record, BTreeSet<i128>>;

pub fn stride(offset: &Expr, var: VarId, varying: &Vars) -> Stride {
    let poly = Poly::of(offset);
    let is_irregular = poly.atoms().any(|atom| atom.as_var() != Some(var) && atom.uses_any(varying));
    match poly.linear_in(var).filter(|_| !is_irregular) {
        None => Stride::Irregular,
        Some((slope, _)) => match slope.as_constant() {
            Some(0) => Stride::Same,
            Some(step) if step.abs() <= MOST_NEAR_STRIDE => Stride::Near(step as i32),
            _ => Stride::Far(slope),
        },
    }
}

/// The buffers, aliases too, whose contents the block may change.
pub fn changed_buffers(program: &Program, block: &[Stmt]) -> BTreeSet<BufferId> {
    let stored = stored_buffers(block);
    let named = accesses(block).into_iter().map(|access| access.buffer);
    named.filter(|buffer| stored.iter().any(|other| program.may_alias(*buffer, *other))).collect()
}

pub type Accesses = BTreeSet<(BufferId, Expr)>;

/// The accesses that every run through `block` makes.
pub fn sure_accesses(block: &[Stmt]) -> Accesses {
    let mut found = Accesses::new();
    for stmt in block {
        for load in stmt.exprs().into_iter().flat_map(Expr::sure_loads) {
            if let ExprKind::Load(buffer, offset) = load.kind() {
                found.insert((*buffer, offset.clone()));
            }
        }
        match &stmt.kind {
            StmtKind::Store { buffer, offset, .. } => _ = found.insert((*buffer, offset.clone())),
            StmtKind::If { then, otherwise, .. } => {
                found.extend(&sure_accesses(then) & &sure_accesses(otherwise))
            }
            _ => {}
        }
    }
    found
}

pub fn split_field(buffer: BufferId, offset: &Expr) -> (Record, i128) {
    let poly = Poly::of(offset);
    let field = poly.constant_term();
    ((buffer, poly - field), field)
}

impl Widener<'_> {
    pub fn stride(&self, offset: &Expr) -> Stride {
        stride(offset, self.plan.var, &self.plan.varying)
    }

    /// Whether an offset means the same element wherever it stands in an iteration.
    pub fn is_stable(&self, offset: &Expr) -> bool {
        !offset.uses_any(&self.assigned)
            && !offset.contains(
                &mut |part| matches!(part.kind(), ExprKind::Load(from, _) if self.stored.contains(from)),
            )
    }

    pub fn accesses_of(&self, block: &[Stmt]) -> Known {
        let mut known = Known::new();
        for (buffer, offset) in sure_accesses(block).iter().filter(|(_, offset)| self.is_stable(offset)) {
            let (record, field) = split_field(*buffer, offset);
            known.entry(record).or_default().insert(field);
        }
        known
    }

    /// The fields of a record that every lane accesses, whatever the conditions say.
    pub fn known_fields(&self, record: &Record) -> BTreeSet<i128> {
        self.known.iter().filter_map(|known| known.get(record)).flatten().copied().collect()
    }

    pub fn is_always_accessed(&self, buffer: BufferId, offset: &Expr) -> bool {
        if let (BufferKind::Table(values), Some(at)) = (&self.program[buffer].kind, offset.as_int()) {
            return (0..values.len() as i128).contains(&at);
        }
        let (record, field) = split_field(buffer, offset);
        self.known_fields(&record).contains(&field)
    }

    /// The lanes in use that also pass `guard`, as a mask for values of `ty`; `None` for all.
    pub fn mask(&self, guard: Option<Expr>, ty: Type) -> Option<Expr> {
        let ty = ty.mask();
        let in_use = self
            .remaining
            .clone()
            .map(|count| constants(ty, i128::from).less(count.cast(ty.scalar).splat(ty.lanes)));
        in_use.into_iter().chain(guard.map(|guard| guard.cast(ty.scalar))).reduce(|a, b| a & b)
    }

    /// Whether the CPU can load and store `ty` under a mask.
    pub fn can_mask(&self, ty: Type) -> bool {
        ty.bytes() >= 16
            && (self.plan.isa == Isa::Avx512 || (self.plan.isa == Isa::Avx2 && ty.scalar.bytes() >= 4))
    }

    /// Consecutive elements.
    pub fn read(&self, buffer: BufferId, at: &Poly, ty: Type, mask: Option<Expr>) -> Result<Expr, Obstacle> {
        let load = Expr::load(buffer, at.to_expr(), ty, self.loc);
        match mask {
            None => Ok(load),
            Some(mask) if self.can_mask(ty) => Ok(load.masked(mask)),
            Some(_) => Err(Obstacle::Other("this CPU has no masked load for it")),
        }
    }

    pub fn write(
        &mut self,
        buffer: BufferId,
        at: &Poly,
        value: Expr,
        mask: Option<Expr>,
    ) -> Result<(), Obstacle> {
        if mask.is_some() && !self.can_mask(value.ty()) {
            return Err(Obstacle::Other("this CPU has no masked store for it"));
        }
        self.push(StmtKind::Store { buffer, offset: at.to_expr(), value, mask });
        Ok(())
    }

    /// The offset of one lane of the current register.
    pub fn offset_in_lane(&mut self, offset: &Poly, lane: u32) -> Poly {
        Poly::of(&self.in_lane(&offset.to_expr(), lane))
    }

    pub fn load(&mut self, buffer: BufferId, offset: &Expr, scalar: Scalar) -> Result<Expr, Obstacle> {
        if scalar != self.program[buffer].element || self.holder(scalar).scalar.bytes() > self.plan.widest {
            return Err(Obstacle::TooWide);
        }
        let guard = self.guard().filter(|_| !self.is_always_accessed(buffer, offset));
        if guard.is_some() && !self.may_speculate(offset) {
            return Err(Obstacle::Other("a condition guards a read that finds an offset"));
        }
        self.before_reading(offset)?;
        self.load_field(buffer, offset, guard)
    }

    pub fn store(&mut self, buffer: BufferId, offset: &Expr, value: &Expr) -> Result<(), Obstacle> {
        let element = self.program[buffer].element;
        if value.scalar() != element || element == Scalar::Bool || matches!(self.stride(offset), Stride::Same)
        {
            return Err(Obstacle::Other("a store has no vector form"));
        }
        if self.guard().is_some() && !self.may_speculate(offset) {
            return Err(Obstacle::Other("a condition guards a read that finds an offset"));
        }
        // Only the low bytes of a lane are stored, so they need not be cut out first.
        let mut value = match value.kind() {
            ExprKind::Cast(wide)
                if element.bytes() < 4 && wide.scalar().is_integer() && wide.scalar() != Scalar::Index =>
            {
                self.value(wide)?.cast(self.holder(element).scalar)
            }
            _ => self.value(value)?,
        };
        let mut guard = self.guard();
        let is_masked_well = self.plan.isa == Isa::Avx512 && matches!(self.stride(offset), Stride::Near(_));
        if !is_masked_well && let Some(mask) = guard.take_if(|_| self.is_always_accessed(buffer, offset)) {
            let old = self.load(buffer, offset, element)?;
            value = blend(mask, value, old);
        }
        self.before_reading(offset)?;
        self.store_field(buffer, offset, value, guard)
    }
}
