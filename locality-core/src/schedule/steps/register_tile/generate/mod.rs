//! Writes the blocked loops of a product:
//!
//! ```text
//! for each block of rows, block of columns, chunk of terms
//!     pack the column operands
//!     for each panel of rows
//!         in the first chunk, start the running values in scratch
//!         pack the row operands
//!         for each tile of the panel, fold the chunk in registers
//!         in the last chunk, finish the results
//! ```
//!
//! A tile is always whole, so edges and diagonals cost no code: what lies outside the nest is
//! computed from stale scratch and never stored.

mod ahead;
mod axis;
mod fold;
mod pack;

use std::collections::BTreeMap;

use axis::Axis;

use super::{Product, Sizes};
use crate::analysis::cost::trips;
use crate::analysis::poly::Poly;
use crate::analysis::polyhedron::Polyhedron;
use crate::ir::{
    Block, BufferId, BufferKind, Expr, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, VarId,
};

/// Puts the blocked loops in the place of the nest. The results along `ordered` finish in order.
pub fn replace(
    program: &mut Program,
    product: &Product,
    sizes: &Sizes,
    ordered: Option<VarId>,
    parallel: bool,
) -> Option<()> {
    let mut generator = Generator::new(program, product, sizes, ordered)?;
    let mut allocations = generator.allocations();
    let mut block = generator.chunks()?;
    if parallel {
        block.splice(0..0, allocations.drain(..));
    }
    let projection = generator.block().without(product.columns.var)?.without(product.rows.var)?;
    let mut block = projection.guard(block, generator.loc);
    let Generator { rows, columns, loc, .. } = generator;
    for (axis, step) in [(columns, sizes.block_columns), (rows, sizes.block_rows)] {
        let mode = if parallel && ordered != Some(axis.var) { LoopMode::Parallel } else { LoopMode::Plain };
        block = vec![For { step, mode, ..For::new(axis.block, axis.start, axis.end, block) }.at(loc)];
    }
    product.nest.replace(program, block);

    // The scratch serves every call of the nest on one thread.
    let around = product.nest.outer_loops(program).into_iter().rev();
    let serial = around.take_while(|outer| outer.counted(program).mode != LoopMode::Parallel);
    let outermost = serial.last().unwrap_or(product.nest.clone());
    let at = outermost.range().start;
    outermost.with_range(at..at).replace(program, allocations);
    Some(())
}

struct Generator<'a> {
    program: &'a mut Program,
    product: &'a Product,
    sizes: &'a Sizes,
    loc: Loc,
    rows: Axis,
    columns: Axis,
    terms: Axis,
    /// The (row, column) of each result.
    results: Polyhedron,
    ordered: Option<VarId>,
    /// Terms in one iteration of the outermost loop of the sum, and its iterations in a chunk.
    inner_terms: Expr,
    chunk: Expr,
    /// Variables that size the scratch: terms of a packed column, and the length of a kept row.
    depth: VarId,
    pitch: VarId,
    /// Where the rows of the current panel begin in the scratch of the kept variables.
    top: VarId,
    /// For each kept variable and each operand.
    scratch: BTreeMap<VarId, BufferId>,
}

fn round_up(value: Expr, unit: i64) -> Expr {
    trips(&Expr::index(0), &value, unit) * Expr::index(unit)
}

fn count(counted: &For) -> Expr {
    trips(&counted.start, &counted.end, 1).greater(Expr::index(0))
}

impl<'a> Generator<'a> {
    fn new(
        program: &'a mut Program,
        product: &'a Product,
        sizes: &'a Sizes,
        ordered: Option<VarId>,
    ) -> Option<Self> {
        let (i, j, k) = (product.rows.var, product.columns.var, product.terms[0].var);
        let results = Polyhedron::of([&product.rows, &product.columns]);
        let all = Polyhedron::of([&product.rows, &product.columns, &product.terms[0]]);
        let inner_terms = product.terms[1..].iter().map(count).fold(Expr::index(1), |a, b| a * b);
        let chunk = Expr::index(sizes.block_terms).floor_div(inner_terms.clone().greater(Expr::index(1)));
        let operands = product.row_operands.iter().chain(&product.column_operands).map(|(var, _)| var);
        let scratch = product.kept.iter().chain(operands).map(|&var| {
            let name = format!("{}s", program[var].name);
            (var, program.new_buffer(name, program[var].ty.scalar, BufferKind::Local))
        });
        Some(Generator {
            scratch: scratch.collect(),
            loc: product.nest.stmt(program).loc,
            rows: Axis::new(program, &product.nest, i, results.range(i, &[j])?),
            columns: Axis::new(program, &product.nest, j, results.range(j, &[i])?),
            terms: Axis::new(program, &product.nest, k, all.range(k, &[j, i])?),
            depth: program.new_var("depth", Scalar::Index),
            pitch: program.new_var("pitch", Scalar::Index),
            top: program.new_var("top", Scalar::Index),
            chunk: chunk.greater(Expr::index(1)),
            inner_terms,
            results,
            ordered,
            program,
            product,
            sizes,
        })
    }

    fn read(&self, var: VarId) -> Expr {
        self.program.read(var)
    }

    fn chunk_count(&self) -> Expr {
        let length = self.terms.end.clone() - self.terms.start.clone() - Expr::index(1);
        length.greater(Expr::index(0)).floor_div(self.chunk.clone()) + Expr::index(1)
    }

    fn is_first_chunk(&self) -> Expr {
        self.read(self.terms.block).equals(Expr::index(0))
    }

    fn is_last_chunk(&self) -> Expr {
        (self.read(self.terms.block) + Expr::index(1)).equals(self.chunk_count())
    }

    fn allocations(&self) -> Block {
        let (sizes, product) = (self.sizes, self.product);
        let depth = self.terms.at_most(self.chunk.clone()) * self.inner_terms.clone();
        let width = self.columns.at_most(Expr::index(sizes.block_columns));
        let height = round_up(self.rows.at_most(Expr::index(sizes.block_rows)), sizes.tile_rows);
        let height = self.between_chunks(height, Expr::index(sizes.tile_rows));
        let mut block = vec![
            Stmt::assign(self.depth, depth, self.loc),
            Stmt::assign(self.pitch, round_up(width, sizes.tile_columns()), self.loc),
        ];
        let mut allocate = |var: &VarId, length: Expr| {
            block.push(StmtKind::Allocate { buffer: self.scratch[var], length, zeroed: true }.at(self.loc));
        };
        product.kept.iter().for_each(|var| allocate(var, height.clone() * self.read(self.pitch)));
        for (var, _) in &product.row_operands {
            allocate(var, Expr::index(sizes.tile_rows) * self.chunk.clone() * self.inner_terms.clone());
        }
        for (var, _) in &product.column_operands {
            allocate(var, self.read(self.depth) * self.read(self.pitch));
        }
        block
    }

    /// With one chunk nothing outlives a panel, so all panels share the same few rows of scratch.
    fn between_chunks(&self, several: Expr, one: Expr) -> Expr {
        let has_several = self.terms.longest.clone().map(|terms| self.chunk.clone().less(terms));
        Expr::select(has_several.unwrap_or(Expr::bool(true)), several, one)
    }

    /// The results in the current block.
    fn block(&self) -> Polyhedron {
        let columns = self.columns.part(&self.results, self.columns.block, self.sizes.block_columns);
        self.rows.part(&columns, self.rows.block, self.sizes.block_rows)
    }

    fn chunks(&mut self) -> Option<Block> {
        let (sizes, loc) = (self.sizes, self.loc);
        let (number, first) = (self.read(self.terms.block), self.terms.tile);
        let columns = self.columns.part(&self.results, self.columns.block, sizes.block_columns);
        let block = self.block();
        let panel = self.rows.part(&columns, self.rows.tile, sizes.tile_rows);

        let above = self.read(self.rows.tile) - self.read(self.rows.block);
        let top = self.between_chunks(above, Expr::index(0)) * self.read(self.pitch);
        let mut each_panel = vec![Stmt::assign(self.top, top, loc)];
        each_panel.push(Stmt::branch(self.is_first_chunk(), self.start(&panel)?, Vec::new(), loc));
        for operand in &self.product.row_operands {
            each_panel.extend(self.pack_rows(&panel, operand)?);
        }
        each_panel.push(self.tiles(&panel)?);
        each_panel.push(Stmt::branch(self.is_last_chunk(), self.finish(&panel)?, Vec::new(), loc));
        let each_panel = panel.without(self.columns.var)?.without(self.rows.var)?.guard(each_panel, loc);

        let mut each_chunk =
            vec![Stmt::assign(first, self.terms.start.clone() + number * self.chunk.clone(), loc)];
        for operand in &self.product.column_operands {
            each_chunk.extend(self.pack_columns(&block, operand)?);
        }
        let from = self.read(self.rows.block);
        let to = (from.clone() + Expr::index(sizes.block_rows)).lesser(self.rows.end.clone());
        each_chunk
            .push(For { step: sizes.tile_rows, ..For::new(self.rows.tile, from, to, each_panel) }.at(loc));
        Some(vec![For::new(self.terms.block, Expr::index(0), self.chunk_count(), each_chunk).at(loc)])
    }

    /// The offset of a kept value, for a row counted from the top of the panel.
    fn kept_at(&self, row: Expr, column: Expr) -> Expr {
        self.read(self.top) + row * self.read(self.pitch) + column - self.read(self.columns.block)
    }

    fn load(&self, var: VarId, offset: Expr) -> Expr {
        Expr::load(self.scratch[&var], offset, self.program[var].ty, self.loc)
    }

    fn each_result(&self, panel: &Polyhedron, body: impl Fn(Expr) -> Block) -> Option<Block> {
        let at =
            self.kept_at(self.read(self.rows.var) - self.read(self.rows.tile), self.read(self.columns.var));
        let (mut region, mut block) = (panel.clone(), body(at));
        for var in [self.columns.var, self.rows.var] {
            let independent = self.ordered != Some(var);
            block = vec![For { independent, ..region.take_loop(var, block)? }.at(self.loc)];
        }
        Some(region.guard(block, self.loc))
    }

    fn start(&self, panel: &Polyhedron) -> Option<Block> {
        self.each_result(panel, |at| {
            let save = |var: &VarId| Stmt::store(self.scratch[var], at.clone(), self.read(*var), self.loc);
            self.product.before.iter().cloned().chain(self.product.kept.iter().map(save)).collect()
        })
    }

    fn finish(&self, panel: &Polyhedron) -> Option<Block> {
        self.each_result(panel, |at| {
            let restore = |&var: &VarId| Stmt::assign(var, self.load(var, at.clone()), self.loc);
            self.product.kept.iter().map(restore).chain(self.product.after.iter().cloned()).collect()
        })
    }

    /// The (row, column, outermost term) of the current chunk, for the results in `region`.
    fn in_chunk(&self, region: &Polyhedron) -> Polyhedron {
        let (sum, first) = (&self.product.terms[0], Poly::var(self.terms.tile));
        let region = region.within(sum.var, Poly::of(&sum.start), Poly::of(&sum.end));
        region.within(sum.var, first.clone(), first + Poly::of(&self.chunk))
    }

    /// A loop over the tiles that hold a column of `region`.
    fn tile_loop(&self, region: &Polyhedron, body: Block) -> Option<Stmt> {
        let (step, left) = (self.sizes.tile_columns(), self.read(self.columns.block));
        let (from, to) = region.range(self.columns.var, &[self.rows.var])?;
        let skipped = (from - left.clone()).floor_div(Expr::index(step)) * Expr::index(step);
        let from = if self.columns_start_together() { left } else { left + skipped };
        Some(For { step, independent: true, ..For::new(self.columns.tile, from, to, body) }.at(self.loc))
    }

    fn columns_start_together(&self) -> bool {
        !self.product.columns.start.uses(self.rows.var) && !self.product.rows.end.uses(self.columns.var)
    }
}
