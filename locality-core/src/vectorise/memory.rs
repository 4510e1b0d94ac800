//! Loads and stores: how their lanes lie in memory, and which lanes may be touched.

use std::collections::{BTreeMap, BTreeSet};

use super::Obstacle;
use super::values::{blend, constants};
use super::widen::Widener;
use crate::analysis::effects::sure_accesses;
use crate::analysis::poly::Poly;
use crate::analysis::stride::{Record, Stride, split_field};
use crate::ir::{BufferId, BufferKind, Expr, ExprKind, Scalar, Stmt, StmtKind, Type, loaded_buffers};

/// The fields that are accessed in each record.
pub type Known = BTreeMap<Record, BTreeSet<i128>>;

impl Widener<'_> {
    pub fn stride(&self, offset: &Expr) -> Stride {
        self.plan.stride(offset)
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

    /// The fields of a record that every lane may access, whatever the conditions say.
    pub fn known_fields(&self, record: &Record) -> BTreeSet<i128> {
        self.known
            .iter()
            .chain([&self.plan.readable])
            .filter_map(|known| known.get(record))
            .flatten()
            .copied()
            .collect()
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
        self.plan.isa.table().masks(ty)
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
        if scalar != self.program[buffer].element || self.holder(scalar).scalar.bytes() > self.plan.largest()
        {
            return Err(Obstacle::TooWide);
        }
        if self.stride(offset).is_irregular()
            && let Some(found) = self.look_up(buffer, offset)
        {
            return found;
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
        if let ExprKind::Bitcast(member) = value.kind()
            && value.ty().is_vector()
        {
            return self.store_member(buffer, offset, member, value.ty());
        }
        if value.scalar() != element || element == Scalar::Bool || matches!(self.stride(offset), Stride::Zero)
        {
            return Err(Obstacle::Other("a store has no vector form"));
        }
        if self.guard().is_some() && !self.may_speculate(offset) {
            return Err(Obstacle::Other("a condition guards a read that finds an offset"));
        }
        // Only the low bytes of a lane are stored, so they need not be cut out first.
        let mut value = match value.kind() {
            ExprKind::Cast(wide)
                if element.bytes() < 4 && wide.scalar().is_integer() && wide.ty().bytes() <= 4 =>
            {
                self.value(wide)?.cast(self.holder(element).scalar)
            }
            _ => self.value(value)?,
        };
        let mut guard = self.guard();
        // A load that follows a masked store to its elements waits until that has reached the cache.
        let is_masked_well = self.plan.isa.table().has_mask_registers
            && match self.stride(offset) {
                Stride::Near(1 | -1) => !loaded_buffers(&self.plan.body).contains(&buffer),
                stride => stride.is_near(),
            };
        if !is_masked_well && let Some(mask) = guard.take_if(|_| self.is_always_accessed(buffer, offset)) {
            let old = self.load(buffer, offset, element)?;
            value = blend(mask, value, old);
        }
        self.before_reading(offset)?;
        self.store_field(buffer, offset, value, guard)
    }
}
