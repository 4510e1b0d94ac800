//! Statements.

use std::collections::BTreeMap;

use lang_c::ast::{self, BlockItem, ForInitializer, ForStatement, IfStatement, Statement};
use lang_c::span::Node;

use super::convert::negate;
use super::expr::Ast;
use super::goto::mark;
use super::state::Lowerer;
use super::switch::Cases;

use super::usage::Usage;
use crate::diagnostic::Result;
use crate::ir::FaultKind;
use crate::ir::{Block, Expr, Label, Loc, Role, Stmt, StmtKind};

/// Where the jumps of a function lead.
#[derive(Default)]
pub struct Jumps<'a> {
    /// The targets of `break` and of `continue`, innermost last, and whether each is used.
    breaks: Vec<(Label, bool)>,
    continues: Vec<(Label, bool)>,
    pub switches: Vec<Cases>,
    /// Each name that a `goto` or a label has.
    pub named: BTreeMap<&'a str, NamedLabel>,
    /// Whether the function holds a [`mark`].
    pub has_marks: bool,
    /// Zeroes, as the function starts, the objects whose declarations a jump may pass over.
    pub zeroing: Block,
}

pub struct NamedLabel {
    label: Label,
    pub first_at: Loc,
    pub is_defined: bool,
}

impl<'a> Lowerer<'a> {
    pub fn items(&mut self, items: &'a [Node<BlockItem>]) -> Result<()> {
        items.iter().try_for_each(|item| match &item.node {
            BlockItem::Declaration(declaration) => {
                let known_records = self.records.len();
                self.declaration(declaration).map(|()| self.confirm(declaration, known_records))
            }
            BlockItem::Statement(statement) => self.statement(statement),
            // The C compiler checks it, when it builds the original.
            BlockItem::StaticAssert(_) => Ok(()),
        })
    }

    pub fn statement(&mut self, statement: &'a Node<Statement>) -> Result<()> {
        self.at(statement.span, |this| match &statement.node {
            Statement::Compound(items) => this.scoped(|this| this.items(items)),
            Statement::Expression(expression) => expression.iter().try_for_each(|one| this.effect(one)),
            Statement::If(node) => this.if_statement(&node.node),
            Statement::For(node) => this.scoped(|this| this.for_statement(&node.node)),
            Statement::While(node) => {
                this.repeat(Some(&node.node.expression), true, &node.node.statement, None)
            }
            Statement::DoWhile(node) => {
                this.repeat(Some(&node.node.expression), false, &node.node.statement, None)
            }
            Statement::Switch(node) => this.switch(&node.node),
            Statement::Labeled(node) => {
                this.label(&node.node.label.node)?;
                this.statement(&node.node.statement)
            }
            Statement::Goto(name) => {
                let label = this.named_label(&name.node.name).label;
                this.emit(StmtKind::Exit(label));
                Ok(())
            }
            Statement::Break => this.leave("break", |jumps| &mut jumps.breaks),
            Statement::Continue => this.leave("continue", |jumps| &mut jumps.continues),
            Statement::Return(value) => this.return_statement(value.as_deref()),
            Statement::Asm(_) => Err(this.refusal("inline assembly cannot be made safe").into()),
        })
    }

    /// Adds an `If`, or a `Check` where all that one arm does is fail, as in an `assert`.
    pub fn branch(&mut self, condition: Expr, then: Block, otherwise: Block) {
        match (&then[..], &otherwise[..]) {
            ([], [Stmt { kind: StmtKind::Check(never, fault), .. }]) if *never == Expr::bool(false) => {
                self.check(condition, fault.kind);
            }
            ([Stmt { kind: StmtKind::Check(never, fault), .. }], []) if *never == Expr::bool(false) => {
                self.check(negate(condition), fault.kind);
            }
            _ => self.emit(StmtKind::If { condition, then, otherwise, role: Role::Choice }),
        }
    }

    fn if_statement(&mut self, node: &'a IfStatement) -> Result<()> {
        let condition = self.condition(&node.condition)?;
        let mut arms = [Some(&*node.then_statement), node.else_statement.as_deref()];
        if let Some(constant) = condition.as_int()
            && arms[constant as usize].is_none_or(|skipped| !Usage::of(skipped).has_labels)
        {
            arms[constant as usize] = None;
            return arms.into_iter().flatten().try_for_each(|arm| self.statement(arm));
        }
        let [then, otherwise] =
            arms.map(|arm| self.nested(|this| arm.map_or(Ok(()), |arm| this.statement(arm))));
        self.branch(condition, then?.1, otherwise?.1);
        Ok(())
    }

    fn for_statement(&mut self, node: &'a ForStatement) -> Result<()> {
        match &node.initializer.node {
            ForInitializer::Expression(expression) => self.effect(expression)?,
            ForInitializer::Declaration(declaration) => self.declaration(declaration)?,
            ForInitializer::Empty | ForInitializer::StaticAssert(_) => {}
        }
        self.repeat(node.condition.as_deref(), true, &node.statement, node.step.as_deref())
    }

    /// Any of the three loops.
    ///
    /// The increments of a test such as `n--` run once it has passed and once more after the loop,
    /// so that the test itself needs no temporary.
    fn repeat(
        &mut self,
        test: Option<&'a Ast>,
        tests_first: bool,
        body: &'a Node<Statement>,
        step: Option<&'a Ast>,
    ) -> Result<()> {
        let lower_test = |this: &mut Self| match test {
            Some(test) => this.value(test).and_then(|value| this.truth(value)),
            None => Ok(Expr::bool(true)),
        };
        let ((condition, increments), mut testing) = self.nested(|this| this.with_deferred(lower_test))?;
        let (mut iteration, broken) = self.breakable(|this| this.loop_body(body))?;
        iteration.extend(self.nested(|this| step.map_or(Ok(()), |step| this.effect(step)))?.1);

        let loc = self.frame.loc;
        let is_once = !tests_first && condition == Expr::bool(false) && testing.is_empty();
        let mut whole = if is_once {
            iteration
        } else {
            let shared = broken.filter(|_| increments.is_empty());
            let out = shared.unwrap_or_else(|| self.program.new_label());
            if condition != Expr::bool(true) {
                testing.push(Stmt::branch(negate(condition), vec![Stmt::exit(out, loc)], Block::new(), loc));
            }
            testing.extend(increments.clone());
            let (mut first, second) = if tests_first { (testing, iteration) } else { (iteration, testing) };
            first.extend(second);
            let repeated = StmtKind::Labelled(out, vec![StmtKind::Loop(first).at(loc)]);
            if shared.is_some() {
                self.emit(repeated);
                return Ok(());
            }
            vec![repeated.at(loc)]
        };
        whole.extend(increments);
        self.emit_labelled(broken, whole);
        Ok(())
    }

    fn loop_body(&mut self, body: &'a Node<Statement>) -> Result<()> {
        let label = self.program.new_label();
        self.frame.jumps.continues.push((label, false));
        let lowered = self.nested(|this| this.statement(body));
        let is_used = self.frame.jumps.continues.pop().is_some_and(|(_, is_used)| is_used);
        self.emit_labelled(is_used.then_some(label), lowered?.1);
        Ok(())
    }

    /// The statements of `work`, and the label that a `break` among them exits.
    pub fn breakable(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<(Block, Option<Label>)> {
        let label = self.program.new_label();
        self.frame.jumps.breaks.push((label, false));
        let lowered = self.nested(work);
        let is_used = self.frame.jumps.breaks.pop().is_some_and(|(_, is_used)| is_used);
        Ok((lowered?.1, is_used.then_some(label)))
    }

    pub fn emit_labelled(&mut self, label: Option<Label>, block: Block) {
        match label {
            Some(label) => self.emit(StmtKind::Labelled(label, block)),
            None => self.frame.out.extend(block),
        }
    }

    fn leave(
        &mut self,
        keyword: &str,
        targets: for<'j> fn(&'j mut Jumps) -> &'j mut Vec<(Label, bool)>,
    ) -> Result<()> {
        let Some((label, is_used)) = targets(&mut self.frame.jumps).last_mut() else {
            return Err(self.error(format!("`{keyword}` outside a loop")).token(keyword).into());
        };
        *is_used = true;
        let exit = StmtKind::Exit(*label);
        self.emit(exit);
        Ok(())
    }

    fn named_label(&mut self, name: &'a str) -> &mut NamedLabel {
        let first_at = self.frame.loc;
        let new = || NamedLabel { label: self.program.new_label(), first_at, is_defined: false };
        self.frame.jumps.named.entry(name).or_insert_with(new)
    }

    fn label(&mut self, label: &'a ast::Label) -> Result<()> {
        let ast::Label::Identifier(name) = label else { return self.case(label) };
        let &mut NamedLabel { label, ref mut is_defined, .. } = self.named_label(&name.node.name);
        if std::mem::replace(is_defined, true) {
            return self.fail(format!("the label `{}` is defined twice", name.node.name));
        }
        self.land(label, 0);
        Ok(())
    }

    /// Marks where a jump lands, which may pass over the declarations of the scopes from `depth` in.
    pub fn land(&mut self, label: Label, depth: usize) {
        let frame = &mut self.frame;
        frame.scopes[depth..].iter_mut().for_each(|scope| frame.jumps.zeroing.append(&mut scope.zeroing));
        frame.jumps.has_marks = true;
        frame.out.push(mark(label, frame.loc));
    }

    fn return_statement(&mut self, value: Option<&'a Ast>) -> Result<()> {
        let Some(value) = value else { return self.return_nothing() };
        // No one can see an increment that waits.
        let (value, _) = self.with_deferred(|this| this.value(value))?;
        let value = self.convert(value, &self.frame.result.clone())?;
        self.emit(StmtKind::Return(self.flatten(value)?));
        Ok(())
    }

    /// A `return` with no value, or the end of the function.
    pub fn return_nothing(&mut self) -> Result<()> {
        self.check(Expr::bool(self.frame.result.is_void()), FaultKind::MissingReturn);
        let parts = self.parts(&self.frame.result)?;
        self.emit(StmtKind::Return(parts.into_iter().map(|(_, ty)| Expr::zero(ty)).collect()));
        Ok(())
    }
}
