//! Tidies the body that stages share: what one has just stored, the next takes from a variable, and
//! the place of each row in its ring is worked out before the loop.
//!
//! ```text
//! t[(y + 1) % 3][x] = f(x)                      =>   for x  v = f(x);  t[newest + x] = v
//! b[y][x] = g(t[min(y + 1, h - 1) % 3][x])                  b[y][x] = g(v)        where y + 1 < h
//! ```

use std::collections::BTreeMap;

use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::ir::{
    Block, BufferId, Expr, ExprKind, Loc, Program, StmtKind, VarId, Vars, accesses, assigned_vars,
    rewrite_exprs, stored_buffers,
};
use crate::rewrite::{forward_offsets, move_accesses, unroll_short_loops};

/// `facts` hold throughout the loop over `column`, and `before` takes what must stand before it.
pub fn tidied(
    program: &mut Program,
    body: Block,
    column: VarId,
    rings: &[BufferId],
    facts: &Facts,
    before: &mut Block,
) -> Block {
    let mut body = unroll_short_loops(body);
    forward_offsets(program, &mut body);
    let (changing, mut rows, mut places) = (assigned_vars(&body), BTreeMap::new(), BTreeMap::new());
    let is_steady = |atom: &Expr| !atom.uses(column) && !atom.uses_any(&changing) && !atom.may_fail();
    for access in accesses(&body).into_iter().filter(|access| rings.contains(&access.buffer)) {
        let offset = Poly::of(&access.offset);
        let steady = offset.terms().filter(|(atoms, _)| !atoms.is_empty() && atoms.iter().all(is_steady));
        let row = steady.fold(Poly::default(), |sum, (atoms, by)| sum + Poly::term(atoms.to_vec(), by));
        if row.is_zero() || access.offset.reads_memory() {
            continue;
        }
        let start = rows.entry(facts.simplify_poly(&row)).or_insert_with_key(|row| {
            program.define(format!("{}_row", program[access.buffer].name), row.to_expr(), Loc::NONE, before)
        });
        let moved = (offset - row + Poly::of(start)).to_expr();
        places.insert((access.buffer, access.offset), (access.buffer, moved));
    }
    forwarded(program, move_accesses(body, &places), rings, &changing)
}

/// Has each load of the element that its ring last took read a variable instead.
fn forwarded(program: &mut Program, body: Block, rings: &[BufferId], changing: &Vars) -> Block {
    let (mut out, mut last) = (Block::new(), BTreeMap::<BufferId, (Expr, Expr)>::new());
    for mut stmt in body {
        let own = std::slice::from_mut(&mut stmt);
        let stored = stored_buffers(own);
        last.retain(|ring, _| !stored.contains(ring));
        rewrite_exprs(own, &mut |part| {
            let ExprKind::Load(ring, offset) = part.kind() else { return None };
            last.get(ring).filter(|(at, _)| at == offset).map(|(_, value)| value.clone())
        });
        if let StmtKind::Store { buffer, offset, value, .. } = &mut stmt.kind
            && rings.contains(buffer)
            && !offset.uses_any(changing)
            && !offset.reads_memory()
        {
            *value =
                program.define(format!("{}_value", program[*buffer].name), value.clone(), stmt.loc, &mut out);
            last.insert(*buffer, (offset.clone(), value.clone()));
        }
        out.push(stmt);
    }
    out
}
