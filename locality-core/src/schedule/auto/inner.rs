//! What the text of an innermost loop says about how it walks memory.

use std::collections::BTreeSet;

use crate::analysis::cost::trips;
use crate::analysis::effects::is_scalar_arithmetic;
use crate::analysis::liveness::carried_vars;
use crate::analysis::poly::Poly;
use crate::analysis::stride::Stride;
use crate::ir::{
    Access, BufferId, Expr, For, LoopName, Program, Scalar, Site, StmtKind, VarId, assigned_vars,
    distinct_accesses, walk_exprs, walk_stmts,
};

const USUAL_TAPS: i128 = 5;

pub struct Loop {
    pub name: LoopName,
    pub site: Site,
    pub var: VarId,
    pub start: Expr,
    pub end: Expr,
    pub step: i64,
    /// How many times it runs, where that is a constant.
    pub count: Option<i128>,
    /// Whether it runs over the taps of a filter of two dimensions or more, which are taken to be few.
    pub is_tap: bool,
    /// The arrays that each iteration makes afresh.
    pub locals: Vec<BufferId>,
    /// Whether the next loop inward is its whole body.
    pub is_perfect: bool,
}

impl Loop {
    pub fn is_shorter_than(&self, least: i64) -> bool {
        self.count.or(self.is_tap.then_some(USUAL_TAPS)).is_some_and(|count| count < i128::from(least))
    }

    pub fn depends_on(&self, other: &Loop) -> bool {
        self.start.uses(other.var) || self.end.uses(other.var)
    }
}

/// An innermost loop that holds only assignments, stores and branches.
pub struct Inner {
    /// The loops around it, outermost first, and then itself.
    pub loops: Vec<Loop>,
    /// Without repeats.
    pub accesses: Vec<Access>,
    /// The variables that one iteration hands to the next.
    pub carried: Vec<VarId>,
    /// The levels of the outer loops whose bodies set a variable that it only reads.
    pub scalars: Vec<usize>,
    /// The widest type that it loads or stores.
    pub widest: Scalar,
}

impl Inner {
    pub fn new(site: &Site, program: &Program) -> Option<Inner> {
        let body = &site.counted(program).body;
        if !site.is_innermost(program) || !is_scalar_arithmetic(body) {
            return None;
        }
        let accesses = distinct_accesses(body);
        let mut sites = site.outer_loops(program);
        sites.push(site.clone());
        let describe = |(position, site): (usize, &Site)| {
            let For { var, start, end, step, body, .. } = site.counted(program);
            let mut locals = Vec::new();
            walk_stmts(body, &mut |stmt| {
                if let StmtKind::Allocate { buffer, .. } = stmt.kind {
                    locals.push(buffer)
                }
            });
            Loop {
                name: site.name(program),
                site: site.clone(),
                var: *var,
                start: start.clone(),
                end: end.clone(),
                step: *step,
                is_tap: false,
                locals,
                count: trips(start, end, *step).as_int(),
                is_perfect: sites.get(position + 1).is_none_or(|next| *next == site.body(program)),
            }
        };
        let (mut read, own) = (BTreeSet::new(), assigned_vars(body));
        walk_exprs(body, &mut |part| read.extend(part.as_var().filter(|var| !own.contains(var))));
        let sets_operand = |level: &usize| {
            let mut stmts = sites[*level].counted(program).body.iter();
            stmts.any(|stmt| matches!(stmt.kind, StmtKind::Assign(var, _) if read.contains(&var)))
        };
        let elements = accesses.iter().map(|access| program[access.buffer].element);
        let mut loops: Vec<Loop> = sites.iter().enumerate().map(describe).collect();
        for access in &accesses {
            taps(access, &loops).into_iter().for_each(|level| loops[level].is_tap = true);
        }
        Some(Inner {
            loops,
            widest: elements.max_by_key(|scalar| scalar.bytes())?,
            scalars: (0..sites.len() - 1).filter(sets_operand).collect(),
            carried: carried_vars(body).into_iter().collect(),
            accesses,
        })
    }

    pub fn last(&self) -> &Loop {
        &self.loops[self.loops.len() - 1]
    }

    /// Whether the bounds of the loop at `level` move with an outer loop that is not over strips.
    pub fn is_triangular(&self, level: usize) -> bool {
        self.loops[..level].iter().any(|outer| outer.step == 1 && self.loops[level].depends_on(outer))
    }

    /// Whether an earlier step has put it in a strip or a tile.
    pub fn is_in_strip(&self) -> bool {
        self.loops.iter().any(|outer| outer.step > 1)
    }

    /// The stores that update what they read.
    pub fn updates(&self) -> impl Iterator<Item = &Access> {
        let is_read = |store: &Access| self.accesses.iter().any(|load| !load.is_store && load.is_at(store));
        self.accesses.iter().filter(move |access| access.is_store && is_read(access))
    }

    /// The loads of anything but what is updated.
    pub fn operands(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|load| !load.is_store && !self.updates().any(|store| store.is_at(load)))
    }

    /// How many values, in variables or in memory, build up over the innermost loop.
    pub fn sums(&self) -> usize {
        self.carried.len() + self.updates().filter(|store| !store.moves(self.last().var)).count()
    }

    /// Whether some access walks like this along the loop at `level`.
    pub fn walks(&self, level: usize, is_such: fn(&Stride) -> bool) -> bool {
        self.accesses.iter().any(|access| is_such(&access.stride(self.loops[level].var)))
    }

    /// Whether the loop at `level` moves through memory, and only by short steps.
    pub fn streams(&self, level: usize) -> bool {
        self.walks(level, Stride::is_near)
            && !self.walks(level, Stride::is_far)
            && !self.walks(level, Stride::is_irregular)
    }

    /// The iteration that overwrites an element which every iteration reads.
    pub fn pivot(&self) -> Option<Poly> {
        let var = self.last().var;
        self.updates().find_map(|store| {
            let (slope, row) = Poly::of(&store.offset).linear_in(var).filter(|_| store.moves(var))?;
            let load = self.operands().find(|load| load.buffer == store.buffer && !load.moves(var))?;
            Some(Poly::of(&load.offset) - row)
                .filter(|column| column.degree() <= 1 && slope.as_constant() == Some(1))
        })
    }

    /// Whether it reads a buffer at one place and writes it at another.
    pub fn may_recur(&self) -> bool {
        let is_written =
            |load: &Access| self.accesses.iter().any(|own| own.is_store && own.buffer == load.buffer);
        self.operands().any(is_written)
    }
}

/// The levels of `i` and `j` in a subscript such as `(y + i) * w + x + j`. Of `x` and `j`, the one
/// over the image has a length that has to do with `w`; if both have, it is the outer one of a store.
fn taps(access: &Access, loops: &[Loop]) -> Vec<usize> {
    let strides: Vec<Poly> = loops.iter().map(|own| access.slope(own.var).unwrap_or_default()).collect();
    let is_side = |level: usize| {
        let length = Poly::of(&loops[level].end) - Poly::of(&loops[level].start);
        length.atoms().any(|atom| strides.iter().flat_map(Poly::atoms).any(|own| own == atom))
    };
    let pairs = (0..loops.len()).flat_map(|inner| (0..inner).map(move |outer| (outer, inner)));
    let pairs: Vec<_> = pairs.filter(|&(a, b)| !strides[a].is_zero() && strides[a] == strides[b]).collect();
    let tap = |&(outer, inner): &(usize, usize)| match (is_side(outer), is_side(inner)) {
        (false, true) => Some(outer),
        (true, is_too) if !is_too || access.is_store => Some(inner),
        _ => None,
    };
    pairs.iter().filter(|_| pairs.len() > 1).filter_map(tap).collect()
}
