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

use std::collections::BTreeMap;

use super::{Product, Sizes};
use crate::analysis::dependence::Site;
use crate::analysis::poly::Poly;
use crate::ir::{
    Block, BufferId, BufferKind, Expr, ExprKind, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, VarId,
};
use crate::schedule::new_counter;
use crate::schedule::region::{Region, longest_run, loops_between, stride, trips};
use crate::schedule::speculate::may_fail;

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
    let shadow = generator.block().without(product.columns.var)?.without(product.rows.var)?;
    let mut block = shadow.guard(block, generator.loc);
    let Generator { rows, columns, loc, .. } = generator;
    for (axis, step) in [(columns, sizes.block_columns), (rows, sizes.block_rows)] {
        let mode = if parallel && ordered != Some(axis.var) { LoopMode::Parallel } else { LoopMode::Plain };
        block = vec![For { step, mode, ..For::new(axis.block, axis.start, axis.end, block) }.at(loc)];
    }
    product.nest.replace(program, block);

    // The scratch serves every call of the nest on one thread.
    let mut outermost = product.nest.clone();
    for (site, _) in product.nest.ancestors().rev() {
        match site.as_loop(program) {
            Some(counted) if counted.mode == LoopMode::Parallel => break,
            Some(_) => outermost = site,
            None => {}
        }
    }
    let at = outermost.range().start;
    outermost.with_range(at..at).replace(program, allocations);
    Some(())
}

/// One of the three directions of a product.
struct Axis {
    var: VarId,
    /// The variables of the loops over its blocks and tiles.
    block: VarId,
    tile: VarId,
    /// Its range anywhere in the nest.
    start: Expr,
    end: Expr,
    /// A bound on that range's length, where the arguments give one.
    longest: Option<Expr>,
}

impl Axis {
    fn new(program: &mut Program, nest: &Site, var: VarId, (start, end): (Expr, Expr)) -> Axis {
        let [block, tile] =
            ["block", "tile"].map(|part| new_counter(program, &format!("{}.{part}", program[var].name)));
        let around = loops_between(&Site::everything(program), nest, program);
        let around: Vec<&For> = around.iter().map(|site| site.counted(program)).collect();
        let longest = longest_run(&around, var, &start, &end);
        let longest = longest.filter(|bound| program.is_known_at_entry(bound) && !may_fail(bound));
        Axis { var, block, tile, start, end, longest: longest.map(|bound| bound.greater(Expr::index(1))) }
    }

    /// A bound on the length of a block that holds throughout the call.
    fn at_most(&self, block: Expr) -> Expr {
        self.longest.clone().map_or(block.clone(), |longest| longest.lesser(block))
    }

    /// The part of `region` in the `size` iterations from the value of `first`.
    fn part(&self, region: &Region, first: VarId, size: i64) -> Region {
        region.within(self.var, Poly::var(first), Poly::var(first) + i128::from(size))
    }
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
    results: Region,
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

/// Whether every load in `operand` that moves with `var` moves to the next element.
fn is_contiguous(operand: &Expr, var: VarId) -> bool {
    let strided =
        |offset: &Expr| !matches!(stride(offset, var).and_then(|step| step.as_constant()), Some(-1..=1));
    !operand.contains(&mut |part| matches!(part.kind(), ExprKind::Load(_, offset) if strided(offset)))
}

impl<'a> Generator<'a> {
    fn new(
        program: &'a mut Program,
        product: &'a Product,
        sizes: &'a Sizes,
        ordered: Option<VarId>,
    ) -> Option<Self> {
        let (i, j, k) = (product.rows.var, product.columns.var, product.terms[0].var);
        let results = Region::of([&product.rows, &product.columns]);
        let all = Region::of([&product.rows, &product.columns, &product.terms[0]]);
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
    fn block(&self) -> Region {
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

    fn each_result(&self, panel: &Region, body: impl Fn(Expr) -> Block) -> Option<Block> {
        let at =
            self.kept_at(self.read(self.rows.var) - self.read(self.rows.tile), self.read(self.columns.var));
        let (mut region, mut block) = (panel.clone(), body(at));
        for var in [self.columns.var, self.rows.var] {
            let independent = self.ordered != Some(var);
            block = vec![For { independent, ..region.take_loop(var, block)? }.at(self.loc)];
        }
        Some(region.guard(block, self.loc))
    }

    fn start(&self, panel: &Region) -> Option<Block> {
        self.each_result(panel, |at| {
            let save = |var: &VarId| Stmt::store(self.scratch[var], at.clone(), self.read(*var), self.loc);
            self.product.before.iter().cloned().chain(self.product.kept.iter().map(save)).collect()
        })
    }

    fn finish(&self, panel: &Region) -> Option<Block> {
        self.each_result(panel, |at| {
            let restore = |&var: &VarId| Stmt::assign(var, self.load(var, at.clone()), self.loc);
            self.product.kept.iter().map(restore).chain(self.product.after.iter().cloned()).collect()
        })
    }

    /// The (row, column, outermost term) of the current chunk, for the results in `region`.
    fn in_chunk(&self, region: &Region) -> Region {
        let (sum, first) = (&self.product.terms[0], Poly::var(self.terms.tile));
        let region = region.within(sum.var, Poly::of(&sum.start), Poly::of(&sum.end));
        region.within(sum.var, first.clone(), first + Poly::of(&self.chunk))
    }

    /// The number of the current term in its chunk.
    fn term_number(&self) -> Expr {
        let outermost = self.read(self.terms.var) - self.read(self.terms.tile);
        let inner = self.product.terms[1..].iter();
        inner.fold(outermost, |number, term| number * count(term) + self.read(term.var) - term.start.clone())
    }

    fn term_loops(&self, region: &mut Region, body: Block) -> Option<Block> {
        let wrap = |body, term: &For| vec![For { body, independent: true, ..term.clone() }.at(self.loc)];
        let inner = self.product.terms[1..].iter().rev().fold(body, wrap);
        Some(vec![region.take_loop(self.terms.var, inner)?.at(self.loc)])
    }

    /// A row operand is packed in the order of its source, so that packing is a plain copy.
    fn is_packed_by_row(&self, operand: &Expr) -> bool {
        !operand.uses(self.rows.var) || !is_contiguous(operand, self.rows.var)
    }

    fn row_operand_at(&self, operand: &Expr, row: Expr, term: Expr) -> Expr {
        if self.is_packed_by_row(operand) {
            row * self.chunk.clone() * self.inner_terms.clone() + term
        } else {
            term * Expr::index(self.sizes.tile_rows) + row
        }
    }

    fn pack_rows(&self, panel: &Region, (var, operand): &(VarId, Expr)) -> Option<Block> {
        let mut region = self.in_chunk(panel).without(self.columns.var)?;
        let row = self.read(self.rows.var) - self.read(self.rows.tile);
        let at = self.row_operand_at(operand, row, self.term_number());
        let copy = vec![Stmt::store(self.scratch[var], at, operand.clone(), self.loc)];
        if self.is_packed_by_row(operand) {
            let terms = self.term_loops(&mut region, copy)?;
            let rows = region.take_loop(self.rows.var, terms)?.at(self.loc);
            return Some(region.guard(vec![rows], self.loc));
        }
        let rows = vec![region.take_loop(self.rows.var, copy)?.at(self.loc)];
        let terms = self.term_loops(&mut region, rows)?;
        Some(region.guard(terms, self.loc))
    }

    /// The offset of a packed column operand, for a column counted from the left of the tile.
    fn column_operand_at(&self, column: Expr, term: Expr) -> Expr {
        let tiles = self.read(self.columns.tile) - self.read(self.columns.block);
        tiles * self.read(self.depth) + term * Expr::index(self.sizes.tile_columns()) + column
    }

    fn pack_columns(&self, block: &Region, (var, operand): &(VarId, Expr)) -> Option<Block> {
        let Axis { var: column, tile, .. } = self.columns;
        let region = self.in_chunk(block).without(self.rows.var)?;
        let mut in_tile = self.columns.part(&region, tile, self.sizes.tile_columns());
        let at = self.column_operand_at(self.read(column) - self.read(tile), self.term_number());
        let copy = vec![Stmt::store(self.scratch[var], at, operand.clone(), self.loc)];
        let each_tile = |body| Some(vec![self.tile_loop(block, body)?]);
        let loops = if is_contiguous(operand, column) {
            let columns = in_tile.take_loop(column, copy)?.at(self.loc);
            self.term_loops(&mut in_tile, each_tile(vec![columns])?)?
        } else {
            let terms = self.term_loops(&mut in_tile, copy)?;
            let mode = LoopMode::Vector { registers: 1 };
            let is_rectangle = terms[0].exprs().iter().all(|bound| !bound.uses(column));
            let columns = in_tile.take_loop(column, terms)?;
            each_tile(vec![if is_rectangle { For { mode, ..columns } } else { columns }.at(self.loc)])?
        };
        Some(in_tile.guard(loops, self.loc))
    }

    /// A loop over the tiles that hold a column of `region`.
    fn tile_loop(&self, region: &Region, body: Block) -> Option<Stmt> {
        let (step, left) = (self.sizes.tile_columns(), self.read(self.columns.block));
        let (from, to) = region.range(self.columns.var, &[self.rows.var])?;
        let skipped = (from - left.clone()).floor_div(Expr::index(step)) * Expr::index(step);
        let from = if self.columns_start_together() { left } else { left + skipped };
        Some(For { step, independent: true, ..For::new(self.columns.tile, from, to, body) }.at(self.loc))
    }

    fn columns_start_together(&self) -> bool {
        !self.product.columns.start.uses(self.rows.var) && !self.product.rows.end.uses(self.columns.var)
    }

    fn tiles(&mut self, panel: &Region) -> Option<Stmt> {
        let (i, loc) = (self.rows.var, self.loc);
        let (_, right) = panel.range(self.columns.var, &[i])?;
        let vectors = trips(&self.read(self.columns.tile), &right, self.sizes.lanes);
        let width = Expr::index(self.sizes.lanes) * vectors.lesser(Expr::index(self.sizes.vectors));

        // The terms that all rows of the panel have: bounds are convex, so the outer rows decide.
        let (top, bottom) = panel.range(i, &[self.columns.var])?;
        let (start, end) = self.in_chunk(&Region::default()).range(self.terms.var, &[])?;
        let outer_rows = |bound: &Expr, pick: fn(Expr, Expr) -> Expr| match bound.uses(i) {
            true => pick(bound.substitute(i, &top), bound.substitute(i, &(bottom.clone() - Expr::index(1)))),
            false => bound.clone(),
        };
        let (shared_start, shared_end) = (outer_rows(&start, Expr::greater), outer_rows(&end, Expr::lesser));

        let own_row = [self.read(i) - self.read(self.rows.tile)];
        let row_by_row = |this: &mut Self, from: Expr, to: Expr| {
            For::new(i, top.clone(), bottom.clone(), vec![this.fold(&own_row, &width, from, to)]).at(loc)
        };
        let mut body = self.ahead();
        if start.uses(i) {
            body.push(row_by_row(self, start.clone(), shared_start.clone().lesser(end.clone())));
        }
        let all_rows: Vec<Expr> = (0..self.sizes.tile_rows).map(Expr::index).collect();
        body.push(self.fold(&all_rows, &width, shared_start.clone(), shared_end.clone()));
        if end.uses(i) {
            body.push(row_by_row(self, shared_start.greater(shared_end), end));
        }
        self.tile_loop(panel, body)
    }

    /// Folds the terms `from..to` into some rows of the current tile.
    fn fold(&mut self, rows: &[Expr], width: &Expr, from: Expr, to: Expr) -> Stmt {
        let (product, loc) = (self.product, self.loc);
        let [lane, term] = ["lane", "term"].map(|name| new_counter(self.program, name));
        let (mut loads, mut updates, mut stores) = (Vec::new(), Vec::new(), Vec::new());
        for &(var, _) in &product.column_operands {
            updates.push(Stmt::assign(
                var,
                self.load(var, self.column_operand_at(self.read(lane), self.read(term))),
                loc,
            ));
        }
        for row in rows {
            let at = self.kept_at(row.clone(), self.read(self.columns.tile) + self.read(lane));
            let mut values = BTreeMap::new();
            for var in product.running() {
                let own = self.copy_of(var);
                loads.push(Stmt::assign(own, self.load(var, at.clone()), loc));
                stores.push(Stmt::store(self.scratch[&var], at.clone(), self.read(own), loc));
                values.insert(var, self.read(own));
            }
            for (var, operand) in &product.row_operands {
                let (own, at) =
                    (self.copy_of(*var), self.row_operand_at(operand, row.clone(), self.read(term)));
                updates.push(Stmt::assign(own, self.load(*var, at), loc));
                values.insert(*var, self.read(own));
            }
            updates.extend(self.update(&values));
        }
        let number = |k: &Expr| (k.clone() - self.read(self.terms.tile)) * self.inner_terms.clone();
        loads.push(For::new(term, number(&from), number(&to), updates).at(loc));
        loads.extend(stores);
        let mode = LoopMode::Vector { registers: self.sizes.vectors as u32 };
        let lanes = For { mode, independent: true, ..For::new(lane, Expr::index(0), width.clone(), loads) };
        Stmt::branch(from.less(to), vec![lanes.at(loc)], Vec::new(), loc)
    }

    fn copy_of(&mut self, var: VarId) -> VarId {
        self.program.new_var(self.program[var].name.clone(), self.program[var].ty)
    }

    /// One term for one row. Every update reads the values from before the term.
    fn update(&mut self, values: &BTreeMap<VarId, Expr>) -> Block {
        let (mut computed, mut committed) = (Vec::new(), Vec::new());
        for (position, (var, update)) in self.product.updates.iter().enumerate() {
            let value = update.rewrite(&mut |part| values.get(&part.as_var()?).cloned());
            let own = values[var].as_var().expect("a running value is in a variable");
            if self.product.updates[position + 1..].iter().any(|(_, later)| later.uses(*var)) {
                let next = self.copy_of(*var);
                computed.push(Stmt::assign(next, value, self.loc));
                committed.push(Stmt::assign(own, self.read(next), self.loc));
            } else {
                computed.push(Stmt::assign(own, value, self.loc));
            }
        }
        [computed, committed].concat()
    }
}
