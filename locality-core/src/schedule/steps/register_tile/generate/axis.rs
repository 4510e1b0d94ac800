//! The rows, the columns or the terms of a product.

use crate::analysis::bounds::longest_run;
use crate::analysis::poly::Poly;
use crate::analysis::polyhedron::Polyhedron;
use crate::ir::{Expr, For, Program, Site, VarId};
use crate::schedule::names::new_counter;

/// One of the three directions of a product.
pub(super) struct Axis {
    pub var: VarId,
    /// The variables of the loops over its blocks and tiles.
    pub block: VarId,
    pub tile: VarId,
    /// Its range anywhere in the nest.
    pub start: Expr,
    pub end: Expr,
    /// A bound on that range's length, where the arguments give one.
    pub longest: Option<Expr>,
}

impl Axis {
    pub fn new(program: &mut Program, nest: &Site, var: VarId, (start, end): (Expr, Expr)) -> Axis {
        let [block, tile] =
            ["block", "tile"].map(|part| new_counter(program, &format!("{}.{part}", program[var].name)));
        let around = nest.outer_loops(program);
        let around: Vec<&For> = around.iter().map(|site| site.counted(program)).collect();
        let longest = longest_run(&start, &end, &around).map(|length| length.to_expr());
        let longest = longest.filter(|bound| program.is_known_at_entry(bound) && !bound.may_fail());
        Axis { var, block, tile, start, end, longest: longest.map(|bound| bound.greater(Expr::index(1))) }
    }

    /// A bound on the length of a block that holds throughout the call.
    pub fn at_most(&self, block: Expr) -> Expr {
        self.longest.clone().map_or(block.clone(), |longest| longest.lesser(block))
    }

    /// The part of `region` in the `size` iterations from the value of `first`.
    pub fn part(&self, region: &Polyhedron, first: VarId, size: i64) -> Polyhedron {
        region.within(self.var, Poly::var(first), Poly::var(first) + i128::from(size))
    }
}
