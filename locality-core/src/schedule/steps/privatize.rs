//! `privatize: {buffer: row, loop: i}`

use super::{Rewrite, is_scalar_arithmetic, last_iteration, references_to, require_plain};
use crate::analysis::dependence::{Site, facts_at};
use crate::analysis::poly::Poly;
use crate::ir::{BufferId, BufferKind, Expr, For, Program, Stmt, StmtKind};
use crate::schedule::expand::redirect;
use crate::schedule::measure::is_invariant;
use crate::schedule::names::new_counter;
use crate::schedule::reference::Reference;
use crate::schedule::syntax::step;
use crate::schedule::{Outcome, Refusal, Session};

step! {
    /// Gives each iteration a local array in place of a buffer that it fills before it reads it, and
    /// copies that of the last one back. The array has the buffer's name with `_own`.
    Privatize {
        buffer: String,
        target as "loop": String,
    }
}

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
        redirect(&mut counted.body, buffer, own, &Expr::index(0));

        let at = new_counter(program, "kept");
        let copy =
            Stmt::store(buffer, program.read(at), Expr::load(own, program.read(at), element, loc), loc);
        let copy = For::new(at, Expr::index(0), length.clone(), vec![copy]).at(loc);
        let is_last = program.read(counted.var).equals(last_iteration(&counted));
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
    let is_aliased = |own: &Reference| own.buffer != buffer && program.may_alias(own.buffer, buffer);
    if !is_scalar_arithmetic(nest) || Reference::all(nest).iter().any(is_aliased) {
        return None;
    }
    let uses = |stmt: &Stmt| Reference::of(stmt).into_iter().filter(move |own| own.buffer == buffer);
    let users = body.search(program, &|stmt| uses(stmt).next().is_some());
    let (first, later) = users.split_first()?;
    let fill = first
        .ancestors()
        .next_back()
        .map(|(outer, _)| outer)
        .filter(|outer| body.each().any(|it| it == *outer))?;
    let For { var, start, end, step, .. } = fill.as_loop(program)?;
    let is_current = |own: Reference| own.offset.as_var() == Some(*var);
    let is_filled = |user: &Site| {
        let facts = || facts_at(program, user);
        let is_inside = |at: Poly| facts().proves(&at) && facts().proves(&(Poly::of(end) - 1 - at));
        let mut own = uses(user.stmt(program));
        if fill.holds(user) { own.all(is_current) } else { own.all(|own| is_inside(Poly::of(&own.offset))) }
    };
    let fills = uses(first.stmt(program)).all(|own| own.is_write && is_current(own));
    let is_whole = start.as_int() == Some(0) && *step == 1 && is_invariant(end, nest) && !end.may_fail();
    (fills && is_whole && later.iter().all(is_filled)).then(|| end.clone())
}
