//! Structures a block whose jumps cross one another, as in a generated lexer or a long `switch` that
//! falls through.
//!
//! The marks cut the block into segments, which a variable numbers. A jump sets the variable and leaves
//! for a binary search of it, so the nesting grows only with the logarithm of the number of marks:
//!
//! ```text
//! loop again: { first: if (next < 2) { if (next < 1) { segment 0 } segment 1 } if (next < 3) { segment 2 } segment 3 }
//! ```

use std::collections::BTreeMap;
use std::ops::Range;

use super::goto::{exit_counts, marked};
use crate::ir::{Block, Expr, Label, Loc, Program, Scalar, Stmt, StmtKind, VarId, exits_to, rewrite_stmts};

/// Code that people write by hand stays under these, and keeps its own loops.
const MOST_NESTED_LOOPS: usize = 6;
const MOST_NESTED_BLOCKS: usize = 24;
const MOST_ENTRIES_INTO_LOOPS: usize = 8;

/// Whether plain loops and labelled blocks would nest too deeply for the jumps to this block's marks.
pub fn is_tangled(block: &[Stmt]) -> bool {
    // The positions of the first and the last statement that jump to each label.
    let mut jumps = BTreeMap::new();
    for (position, stmt) in block.iter().enumerate() {
        for label in exit_counts(std::slice::from_ref(stmt)).into_keys() {
            jumps.entry(label).or_insert((position, position)).1 = position;
        }
    }
    let marks = block.iter().enumerate().filter_map(|(at, stmt)| Some((at, *jumps.get(&marked(stmt)?)?)));
    let forward: Vec<_> =
        marks.clone().filter(|(at, (first, _))| first < at).map(|(at, (first, _))| first..at).collect();
    // Loops are closed from the end of the block, so their positions count from there.
    let from_end = |position: usize| block.len() - position;
    let backward =
        marks.rev().filter(|(at, (_, last))| last > at).map(|(at, (_, last))| from_end(last)..from_end(at));
    let (loop_depth, loops) = nest(backward);
    let enters = |jump: &&Range<usize>| {
        let around = &loops[loops.partition_point(|(span, _)| span.end <= from_end(jump.end))..];
        around
            .first()
            .is_some_and(|(span, _)| span.start <= from_end(jump.end) && span.end < from_end(jump.start))
    };
    loop_depth > MOST_NESTED_LOOPS
        || forward.iter().filter(enters).count() > MOST_ENTRIES_INTO_LOOPS
        || nest(forward.into_iter()).0 > MOST_NESTED_BLOCKS
}

/// Widens each span, in the order of their ends, until it holds every earlier one that it overlaps.
/// Gives the greatest depth, and the outermost spans with theirs.
fn nest(spans: impl Iterator<Item = Range<usize>>) -> (usize, Vec<(Range<usize>, usize)>) {
    let mut outermost: Vec<(Range<usize>, usize)> = Vec::new();
    for mut span in spans {
        let mut depth = 1;
        while let Some((inner, own)) = outermost.pop_if(|(inner, _)| inner.end > span.start) {
            (span.start, depth) = (span.start.min(inner.start), depth.max(own + 1));
        }
        outermost.push((span, depth));
    }
    (outermost.iter().map(|(_, depth)| *depth).max().unwrap_or(0), outermost)
}

/// Removes the block's own marks. Every jump to one must stand inside the block.
pub fn dispatch(program: &mut Program, block: &mut Block) {
    let (loc, jumped_to) = (block[0].loc, exit_counts(block));
    let (mut segments, mut numbers) = (vec![Block::new()], BTreeMap::new());
    for stmt in std::mem::take(block) {
        let last = segments.len() - 1;
        match marked(&stmt) {
            None => segments[last].push(stmt),
            Some(label) if jumped_to.contains_key(&label) => {
                segments.extend((!segments[last].is_empty()).then(Block::new));
                numbers.insert(label, segments.len() - 1);
            }
            Some(_) => {}
        }
    }
    let (next, again, count) = (program.new_var("next", Scalar::I32), program.new_label(), segments.len());
    let mut search = Search { program, segments, numbers, next, again, skips: Vec::new(), loc };
    let mut body = search.over(0..count);
    if exits_to(&body, again) {
        let out = program.new_label();
        body.push(Stmt::exit(out, loc));
        let repeated = StmtKind::Loop(vec![StmtKind::Labelled(again, body).at(loc)]).at(loc);
        body = vec![StmtKind::Labelled(out, vec![repeated]).at(loc)];
    }
    block.push(Stmt::assign(next, number(0), loc));
    block.extend(body);
}

fn number(segment: usize) -> Expr {
    Expr::int(Scalar::I32, segment as u64)
}

struct Search<'p> {
    program: &'p mut Program,
    segments: Vec<Block>,
    /// The segment that each mark starts.
    numbers: BTreeMap<Label, usize>,
    /// The segment that was last jumped to. Those after it follow in turn.
    next: VarId,
    /// Starts the search over.
    again: Label,
    /// Each enclosing first half, outermost first: the segment that follows it, and its label.
    skips: Vec<(usize, Label)>,
    loc: Loc,
}

impl Search<'_> {
    /// Runs these segments from `next` on.
    fn over(&mut self, segments: Range<usize>) -> Block {
        if segments.len() == 1 {
            return self.segment(segments.start);
        }
        let (middle, label) = (segments.start.midpoint(segments.end), self.program.new_label());
        self.skips.push((middle, label));
        let mut first = self.over(segments.start..middle);
        self.skips.pop();
        if exits_to(&first, label) {
            first = vec![StmtKind::Labelled(label, first).at(self.loc)];
        }
        let mut both = vec![Stmt::branch(
            self.program.read(self.next).less(number(middle)),
            first,
            Block::new(),
            self.loc,
        )];
        both.extend(self.over(middle..segments.end));
        both
    }

    fn segment(&mut self, own: usize) -> Block {
        rewrite_stmts(std::mem::take(&mut self.segments[own]), &mut |stmt, out| {
            let StmtKind::Exit(label) = stmt.kind else { return out.push(stmt) };
            let Some(&target) = self.numbers.get(&label) else { return out.push(stmt) };
            let skip = self.skips.iter().find(|(after, _)| *after <= target).map(|(_, label)| *label);
            out.extend([
                Stmt::assign(self.next, number(target), stmt.loc),
                Stmt::exit(skip.unwrap_or(self.again), stmt.loc),
            ]);
        })
    }
}
