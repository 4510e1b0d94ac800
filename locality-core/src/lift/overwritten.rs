//! Leaves a small local array unzeroed where each element is written before it is read.
//!
//! ```text
//! t = zeros(8); for i in 0..8  t[i] = x[i]   =>   t = room(8); for i in 0..8  t[i] = x[i]
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::effects::Effects;
use crate::ir::{Block, BufferId, BufferKind, Expr, Program, Scalar, Stmt, StmtKind, VarId};
use crate::ir::{accesses, loaded_buffers};

/// The statements that are followed for one array, with its loops unrolled.
const MOST_STEPS: usize = 1500;
const LONGEST: i128 = 1024;

pub fn skip_needless_zeroing(program: &mut Program) {
    program.edit_bodies(|program, mut body| {
        visit(program, &mut body);
        body
    });
}

fn visit(program: &Program, block: &mut Block) {
    for at in 0..block.len() {
        let (stmt, rest) = block[at..].split_first_mut().expect("it is inside the block");
        stmt.blocks_mut().into_iter().for_each(|inner| visit(program, inner));
        if let StmtKind::Allocate { buffer, length, zeroed: zeroed @ true } = &mut stmt.kind
            && let Some(length @ ..=LONGEST) = length.as_int()
            && program[*buffer].kind == BufferKind::Local
            && !program.is_aliased(*buffer)
        {
            let (buffer, unwritten) = (*buffer, (0..length).collect());
            let mut filling = Filling { buffer, unwritten, values: BTreeMap::new(), steps: MOST_STEPS };
            filling.block(rest);
            *zeroed = !filling.unwritten.is_empty();
        }
    }
}

/// Follows code for as long as it reads only what it has written.
struct Filling {
    buffer: BufferId,
    unwritten: BTreeSet<i128>,
    values: BTreeMap<VarId, Expr>,
    steps: usize,
}

impl Filling {
    fn constant(&self, expr: &Expr) -> Option<i128> {
        expr.rewrite(&mut |part| self.values.get(&part.as_var()?).cloned()).as_int()
    }

    /// `None` where it can go no further, or need not.
    fn block(&mut self, block: &[Stmt]) -> Option<()> {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        self.steps = self.steps.checked_sub(1).filter(|_| !self.unwritten.is_empty())?;
        for access in stmt.accesses().into_iter().filter(|access| access.buffer == self.buffer) {
            let first = self.constant(&access.offset)?;
            let mut elements = first..first + i128::from(access.ty.lanes);
            match &stmt.kind {
                StmtKind::Store { mask: Some(_), .. } if access.is_store => {}
                _ if access.is_store => elements.for_each(|element| _ = self.unwritten.remove(&element)),
                _ => elements.all(|element| !self.unwritten.contains(&element)).then_some(())?,
            }
        }
        let whole = std::slice::from_ref(stmt);
        if let StmtKind::For(counted) = &stmt.kind
            && accesses(whole).iter().any(|access| access.buffer == self.buffer)
        {
            for value in
                (self.constant(&counted.start)?..self.constant(&counted.end)?).step_by(counted.step as usize)
            {
                self.values.insert(counted.var, Expr::int(Scalar::Index, value));
                self.block(&counted.body)?;
            }
            self.values.remove(&counted.var);
            return Some(());
        }
        if let StmtKind::Assign(var, value) = &stmt.kind
            && let Some(constant) = self.constant(value)
        {
            self.values.insert(*var, Expr::int(value.scalar(), constant));
            return Some(());
        }
        let effects = Effects::of(whole);
        effects.assigned.iter().for_each(|var| _ = self.values.remove(var));
        let may_read = stmt.blocks().into_iter().any(|inner| loaded_buffers(inner).contains(&self.buffer));
        (!may_read && !effects.escapes && !effects.calls).then_some(())
    }
}
