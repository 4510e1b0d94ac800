//! `switch`: one `If` for each arm where no case falls into the next, and jumps to marks otherwise.

use lang_c::ast::{self, SwitchStatement};

use super::goto::marked;
use super::state::Lowerer;

use crate::diagnostic::Result;
use crate::ir::{Block, Expr, Label, Stmt, exits_to, falls_through, walk_stmts};

/// The cases of a `switch` whose body is being lowered.
pub struct Cases {
    subject: Expr,
    /// How many scopes stand outside the body.
    depth: usize,
    /// Adjacent cases share a label.
    tests: Vec<(Label, Expr)>,
    default: Option<Label>,
}

impl<'a> Lowerer<'a> {
    pub fn switch(&mut self, node: &'a SwitchStatement) -> Result<()> {
        let subject = self.sequenced(&node.expression).and_then(|value| self.integer(value))?;
        let subject = self.share(subject);
        let depth = self.frame.scopes.len();
        self.frame.jumps.switches.push(Cases { subject, depth, tests: Vec::new(), default: None });
        let lowered = self.breakable(|this| this.statement(&node.statement));
        let mut cases = self.frame.jumps.switches.pop().expect("it was pushed above");
        cases.tests.retain(|(label, _)| Some(*label) != cases.default);
        let (body, broken) = lowered?;
        let end = broken.unwrap_or_else(|| self.program.new_label());
        let whole = if has_separate_arms(&body, &cases) {
            self.guarded_arms(body, cases, end)
        } else {
            let jump = |label| vec![Stmt::exit(label, self.frame.loc)];
            let tests = cases.tests.into_iter();
            let dispatch =
                tests.map(|(label, test)| Stmt::branch(test, jump(label), Block::new(), self.frame.loc));
            dispatch.chain(jump(cases.default.unwrap_or(end))).chain(body).collect()
        };
        self.emit_labelled(exits_to(&whole, end).then_some(end), whole);
        Ok(())
    }

    pub fn case(&mut self, case: &'a ast::Label) -> Result<()> {
        let bounds = match case {
            ast::Label::Case(value) => Some([self.integer_constant(value)?; 2]),
            ast::Label::CaseRange(range) => {
                Some([self.integer_constant(&range.node.low)?, self.integer_constant(&range.node.high)?])
            }
            _ => None,
        };
        let (fresh, previous) = (self.program.new_label(), self.frame.out.last().and_then(marked));
        let Some(cases) = self.frame.jumps.switches.last_mut() else {
            return self.fail("this label is outside a `switch`");
        };
        let last = cases.tests.last().map(|(label, _)| *label);
        let label = previous.filter(|_| previous == last || previous == cases.default).unwrap_or(fresh);
        match bounds.map(|bounds| bounds.map(|bound| Expr::int(cases.subject.scalar(), bound))) {
            None => cases.default = Some(label),
            Some([low, high]) => {
                let subject = || cases.subject.clone();
                let test = if low == high {
                    subject().equals(low)
                } else {
                    low.at_most(subject()) & subject().at_most(high)
                };
                let earlier = cases.tests.pop_if(|(own, _)| *own == label);
                cases.tests.push((label, earlier.map_or(Expr::bool(false), |(_, earlier)| earlier) | test));
            }
        }
        let depth = cases.depth;
        if label == fresh {
            self.land(label, depth);
        }
        Ok(())
    }

    /// Side by side rather than in one another's `else`, so that a large `switch` is not deep.
    fn guarded_arms(&self, mut body: Block, cases: Cases, end: Label) -> Block {
        let mut arms = std::collections::BTreeMap::new();
        while let Some(start) = body.iter().rposition(|stmt| marked(stmt).is_some()) {
            let mut arm = body.split_off(start + 1);
            arm.extend(falls_through(&arm).then(|| Stmt::exit(end, self.frame.loc)));
            arms.insert(body.pop().as_ref().and_then(marked), arm);
        }
        let default = arms.remove(&cases.default).unwrap_or_default();
        let guarded = |(label, test)| {
            Stmt::branch(test, arms.remove(&Some(label)).unwrap_or_default(), Block::new(), self.frame.loc)
        };
        cases.tests.into_iter().map(guarded).chain(default).collect()
    }
}

/// Whether the only marks are this switch's, at its top level, and no arm runs into the next.
fn has_separate_arms(body: &[Stmt], cases: &Cases) -> bool {
    let own: Vec<Label> = cases.tests.iter().map(|(label, _)| *label).chain(cases.default).collect();
    let mut marks = 0;
    walk_stmts(body, &mut |stmt| marks += usize::from(marked(stmt).is_some()));
    let starts: Vec<usize> = (0..body.len()).filter(|&at| marked(&body[at]).is_some()).collect();
    marks == own.len()
        && starts.len() == marks
        && starts.iter().skip(1).all(|&at| !falls_through(&body[..at]))
}
