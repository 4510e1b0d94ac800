//! The one operation of placement: copying a region between a buffer and its scratch.

use crate::analysis::bounds::Interval;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{Block, BufferId, BufferKind, Expr, For, Loc, Program, Scalar, Stmt, StmtKind};
use crate::rewrite::redirect;

/// Scratch memory that stands in for a viewed buffer.
pub struct Scratch {
    pub viewed: BufferId,
    pub buffer: BufferId,
    pub element: Scalar,
    /// The offset in the viewed buffer of the first scalar of the scratch.
    pub origin: Expr,
    /// The line that copies are attributed to.
    pub loc: Loc,
}

impl Scratch {
    pub fn new(program: &mut Program, viewed: BufferId, origin: Expr, loc: Loc) -> Scratch {
        let name = format!("{}_staged", program[viewed].name);
        let element = program[viewed].element;
        Scratch { viewed, buffer: program.new_buffer(name, element, BufferKind::Local), element, origin, loc }
    }

    pub fn offset(&self, logical: &Expr) -> Expr {
        match logical.ty().lanes {
            1 => (Poly::of(logical) - Poly::of(&self.origin)).to_expr(),
            lanes => logical.clone() - self.origin.clone().cast(logical.scalar()).splat(lanes),
        }
    }

    pub fn allocate(&self, length: Expr) -> Stmt {
        StmtKind::Allocate { buffer: self.buffer, length, zeroed: false }.at(self.loc)
    }

    /// Copies a region of whole elements into the scratch.
    pub fn gather(&self, region: &Interval, unit: u32, program: &mut Program) -> Stmt {
        each_scalar(region, unit, self.loc, program, &mut |at| {
            let value = Expr::load(self.viewed, at.clone(), self.element, self.loc);
            Stmt::store(self.buffer, self.offset(&at), value, self.loc)
        })
    }

    /// Writes `lanes` scalars back.
    pub fn scatter(&self, at: Expr, lanes: u32) -> Stmt {
        let value = Expr::load(self.buffer, self.offset(&at), self.element.lanes(lanes), self.loc);
        Stmt::store(self.viewed, at, value, self.loc)
    }

    /// Points the accesses of `block` at the scratch. Checks stay with the viewed buffer.
    pub fn redirect(&self, block: Block) -> Block {
        redirect(block, self.viewed, self.buffer, &|at| self.offset(at))
    }
}

/// A loop over the units of a region that starts and ends on one. `body` gets each unit's first offset.
pub fn each_unit(
    region: &Interval,
    unit: u32,
    loc: Loc,
    program: &mut Program,
    body: &mut dyn FnMut(Expr, &mut Program) -> Block,
) -> Stmt {
    let var = program.new_var("copied", Scalar::Index);
    let unit = Expr::index(unit.into());
    let body = body(canonical(&(program.read(var) * unit.clone())), program);
    let [start, end] = [&region.begin, &region.end].map(|edge| edge.clone().floor_div(unit.clone()));
    For { independent: true, ..For::new(var, start, end, body) }.at(loc)
}

/// The same, with one statement for each scalar.
pub fn each_scalar(
    region: &Interval,
    unit: u32,
    loc: Loc,
    program: &mut Program,
    stmt: &mut dyn FnMut(Expr) -> Stmt,
) -> Stmt {
    const MOST_UNROLLED: u32 = 8;
    each_unit(region, unit, loc, program, &mut |first, program| {
        if unit <= MOST_UNROLLED {
            return (0..unit).map(|field| stmt(first.clone() + Expr::index(field.into()))).collect();
        }
        let field = program.new_var("field", Scalar::Index);
        let body = vec![stmt(first + program.read(field))];
        vec![
            For { independent: true, ..For::new(field, Expr::index(0), Expr::index(unit.into()), body) }
                .at(loc),
        ]
    })
}

/// The valid part of `region`, widened to whole elements.
pub fn valid_part(region: Interval, buffer: BufferId, program: &Program) -> Interval {
    let group = Expr::index(program[buffer].group.into());
    let is_scalar = program[buffer].group == 1;
    let begin = region.begin.floor_div(group.clone()) * group.clone();
    let end = if is_scalar {
        region.end
    } else {
        (region.end + group.clone() - Expr::index(1)).floor_div(group.clone()) * group
    };
    let begin = begin.greater(Expr::begin(buffer)).lesser(Expr::end(buffer));
    Interval { end: end.lesser(Expr::end(buffer)).greater(begin.clone()), begin }
}
