//! The accesses to one buffer, each with the loops around it.

use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{Access, BufferId, For, Program, Stmt, StmtKind};

#[derive(Clone)]
pub struct Use<'a> {
    /// `None` for a gather or scatter, or through an alias.
    pub offset: Option<Poly>,
    pub lanes: u32,
    pub is_store: bool,
    /// Outermost first; `None` for a loop that is not counted, or for recursion.
    pub loops: Vec<Option<&'a For>>,
    pub facts: Facts,
    pub stmt: &'a Stmt,
    /// Whether it is in the second arm of a branch whose first has loops over the buffer too, as the
    /// version for small sizes is.
    pub is_alternative: bool,
}

impl<'a> Use<'a> {
    /// The loop right around the access, if that is counted.
    pub fn innermost(&self) -> Option<&'a For> {
        *self.loops.last()?
    }
}

/// The accesses of the whole program, in the order in which a statement makes them.
pub fn uses(program: &Program, buffer: BufferId) -> Vec<Use<'_>> {
    let facts = Facts::at_entry(program);
    let mut walk = Collector { program, buffer, loops: Vec::new(), found: Vec::new() };
    for function in &program.functions {
        walk.block(&function.body, &facts);
        walk.loops = vec![None];
    }
    walk.found
}

/// The accesses of `block`, with only the loops inside it.
pub fn uses_in<'a>(program: &'a Program, block: &'a [Stmt], buffer: BufferId, facts: &Facts) -> Vec<Use<'a>> {
    let mut walk = Collector { program, buffer, loops: Vec::new(), found: Vec::new() };
    walk.block(block, facts);
    walk.found
}

struct Collector<'a> {
    program: &'a Program,
    buffer: BufferId,
    loops: Vec<Option<&'a For>>,
    found: Vec<Use<'a>>,
}

impl<'a> Collector<'a> {
    fn block(&mut self, block: &'a [Stmt], facts: &Facts) {
        for stmt in block {
            stmt.accesses().into_iter().for_each(|access| self.note(access, stmt, facts));
            let depth = self.loops.len();
            match &stmt.kind {
                StmtKind::For(counted) => self.loops.push(Some(counted)),
                StmtKind::Loop(_) => self.loops.push(None),
                _ => {}
            }
            let first = self.found.len();
            for (position, inner) in stmt.blocks().into_iter().enumerate() {
                let own = self.found.len();
                self.block(inner, &facts.inside(stmt, position));
                if self.found[first..own].iter().any(|site| site.loops.len() > depth) {
                    self.found[own..].iter_mut().for_each(|site| site.is_alternative = true);
                }
            }
            self.loops.truncate(depth);
        }
    }

    fn note(&mut self, Access { buffer, offset, ty, is_store }: Access, stmt: &'a Stmt, facts: &Facts) {
        if self.program.may_alias(buffer, self.buffer) {
            let offset = (buffer == self.buffer && !offset.ty().is_vector()).then(|| Poly::of(&offset));
            let (loops, facts) = (self.loops.clone(), facts.clone());
            self.found.push(Use {
                offset,
                lanes: ty.lanes,
                is_store,
                loops,
                facts,
                stmt,
                is_alternative: false,
            });
        }
    }
}
