//! The first stages of an FFT or its kin have many blocks of one, two or four butterflies. With
//! such a size as a constant, the inner loop unrolls and the blocks can take the lanes.

use std::collections::BTreeMap;

use super::has_loop;
use super::prepare::unroll_short_loops;
use super::variables::Vars;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{Expr, For, Program, Scalar, StmtKind, VarId, accesses, assigned_vars, rewrite_exprs};

const BUTTERFLIES: [i128; 3] = [1, 2, 4];
const LARGEST_VALUE: i64 = 16;

/// For each small size of the blocks that `counted` steps through, when it holds and the loop then.
pub fn early_stages(program: &Program, counted: &For) -> Vec<(Expr, For)> {
    let Some(stage) = Stage::of(program, counted) else { return Vec::new() };
    let version = |butterflies: i128| {
        let values = stage.values(butterflies)?;
        let mut body = counted.body.clone();
        rewrite_exprs(&mut body, &mut |part| values.get(&part.as_var()?).cloned());
        let body = unroll_short_loops(body);
        let holds = Expr::all(values.into_iter().map(|(var, value)| program.read(var).equals(value)));
        (!has_loop(&body)).then(|| (holds, For { body, ..counted.clone() }))
    };
    BUTTERFLIES.into_iter().filter_map(version).collect()
}

struct Stage {
    butterflies: Poly,
    /// Zero where a block is two halves, each of as many elements as there are butterflies.
    gap: Poly,
    /// What both follow from, which changes from stage to stage.
    sizes: Vec<VarId>,
}

impl Stage {
    fn of(program: &Program, counted: &For) -> Option<Stage> {
        let inner = counted.body.iter().find_map(|stmt| match &stmt.kind {
            StmtKind::For(inner) => Some(inner),
            _ => None,
        })?;
        let stored = Poly::of(accesses(&inner.body).into_iter().find(|access| access.is_store)?.offset);
        let (element, _) = stored.linear_in(inner.var)?;
        let (block, _) = stored.substitute(inner.var, &Poly::of(&inner.start)).linear_in(counted.var)?;
        let butterflies = Poly::of(&inner.end) - Poly::of(&inner.start);
        let gap = block.clone() - butterflies.clone() * element * 2;
        let mut sizes = Vars::new();
        butterflies
            .atoms()
            .chain(block.atoms())
            .for_each(|atom| atom.walk(&mut |part| sizes.extend(part.as_var())));
        let is_size = |var: &VarId| program[*var].ty == Scalar::Index.into() && *var != counted.var;
        let is_stage = (1..=2).contains(&sizes.len())
            && sizes.iter().all(is_size)
            && sizes.is_disjoint(&assigned_vars(&counted.body));
        (is_stage && inner.step == 1).then(|| Stage { butterflies, gap, sizes: sizes.into_iter().collect() })
    }

    /// The least sizes that give so many butterflies.
    fn values(&self, butterflies: i128) -> Option<BTreeMap<VarId, Expr>> {
        let count = LARGEST_VALUE.pow(self.sizes.len() as u32);
        (0..count).find_map(|number| {
            let digits = [number % LARGEST_VALUE, number / LARGEST_VALUE].map(|digit| Expr::index(digit + 1));
            let values: BTreeMap<VarId, Expr> = self.sizes.iter().copied().zip(digits).collect();
            let of = |poly: &Poly| {
                canonical(&poly.to_expr().rewrite(&mut |part| values.get(&part.as_var()?).cloned())).as_int()
            };
            (of(&self.butterflies) == Some(butterflies) && of(&self.gap) == Some(0)).then_some(values)
        })
    }
}
