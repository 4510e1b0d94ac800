//! `privatize: {buffer: row, loop: i}`
//!
//! ```text
//! for i  { fill row; use row }   =>   for i  { fill row_own; use row_own; if last, copy it to row }
//! ```

use super::{Rewrite, references_to, require_plain};
use crate::analysis::dependence::facts_at;
use crate::analysis::effects::{is_invariant, is_scalar_arithmetic};
use crate::analysis::poly::Poly;
use crate::ir::{Access, BufferId, BufferKind, Expr, For, Program, Site, Stmt, StmtKind, distinct_accesses};
use crate::request::steps::Privatize;
use crate::rewrite::redirect;
use crate::schedule::names::new_counter;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Privatize {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.target)?;
        require_plain(session, &site)?;
        session.require_scratch()?;
        let program = &mut session.program;
        let buffer = references_to(&self.buffer, &site.body(program), program)?[0].1.buffer;
        let length = filled_length(program, &site, buffer).ok_or_else(|| {
            let Privatize { buffer, target } = self;
            Refusal::because(format!(
                "an iteration of `{target}` does not fill all that it uses of `{buffer}` first"
            ))
        })?;
        let (mut counted, loc) = (site.counted(program).clone(), site.stmt(program).loc);
        let element = program[buffer].element;
        let own = program.new_buffer(format!("{}_own", self.buffer), element, BufferKind::Local);
        counted.body = redirect(counted.body, buffer, own, &Expr::clone);

        let at = new_counter(program, "kept");
        let copy =
            Stmt::store(buffer, program.read(at), Expr::load(own, program.read(at), element, loc), loc);
        let copy = For::new(at, Expr::index(0), length.clone(), vec![copy]).at(loc);
        let is_last = program.read(counted.var).equals(counted.last());
        let length = length.greater(Expr::index(0));
        counted.body.insert(0, StmtKind::Allocate { buffer: own, length, zeroed: false }.at(loc));
        counted.body.push(Stmt::branch(is_last, vec![copy], Vec::new(), loc));
        site.replace(program, vec![counted.at(loc)]);
        Ok(())
    }
}

impl Privatize {
    /// Whether each iteration of the loop fills the part of `buffer` that it uses.
    pub(in crate::schedule) fn applies(program: &Program, site: &Site, buffer: BufferId) -> bool {
        filled_length(program, site, buffer).is_some()
    }
}

/// `n`, if the first use of `buffer` in the body is a loop that sets each element below `n` in turn,
/// and nothing later goes past those.
fn filled_length(program: &Program, site: &Site, buffer: BufferId) -> Option<Expr> {
    let (nest, body) = (site.stmts(program), site.body(program));
    let is_aliased = |own: &Access| own.buffer != buffer && program.may_alias(own.buffer, buffer);
    if !is_scalar_arithmetic(nest) || distinct_accesses(nest).iter().any(is_aliased) {
        return None;
    }
    let uses = |stmt: &Stmt| stmt.accesses().into_iter().filter(move |own| own.buffer == buffer);
    let users = body.search(program, &|stmt| uses(stmt).next().is_some());
    let (first, later) = users.split_first()?;
    let fill = first
        .ancestors()
        .next_back()
        .map(|(outer, _)| outer)
        .filter(|outer| body.each().any(|it| it == *outer))?;
    let For { var, start, end, step, .. } = fill.as_loop(program)?;
    let is_current = |own: Access| own.offset.as_var() == Some(*var);
    let is_filled = |user: &Site| {
        let facts = || facts_at(program, user);
        let is_inside = |at: Poly| facts().proves(&at) && facts().proves(&(Poly::of(end) - 1 - at));
        let mut own = uses(user.stmt(program));
        if fill.holds(user) { own.all(is_current) } else { own.all(|own| is_inside(Poly::of(&own.offset))) }
    };
    let fills = uses(first.stmt(program)).all(|own| own.is_store && is_current(own));
    let is_whole = start.as_int() == Some(0) && *step == 1 && is_invariant(end, nest) && !end.may_fail();
    (fills && is_whole && later.iter().all(is_filled)).then(|| end.clone())
}
