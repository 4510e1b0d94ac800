//! Finds the shape of a matrix product in a nest, whatever its arithmetic.

use std::collections::BTreeMap;

use crate::analysis::effects::is_scalar_arithmetic;
use crate::analysis::poly::Poly;
use crate::analysis::reduction::picked;
use crate::ir::{
    Access, BinaryOp, Block, Expr, ExprKind, For, Program, Scalar, Site, Stmt, StmtKind, VarId, any_stmt,
    assigned_scalars, assigned_vars, read_vars, stored_buffers,
};
use crate::schedule::speculate::can_fail;
use crate::schedule::{Outcome, Refusal, Session};

/// Past this many nodes, an update would not stay in registers anyway.
const MOST_UPDATE_NODES: usize = 400;
/// The inner loops of the sum are packed whole, so their iterations together must fit in an offset.
const INNER_TERM_BITS: usize = 40;

/// Two nested loops around `before; sum; after`, where `sum` is a loop nest that folds, into a few
/// running values, terms made of operands that depend on one of the two loops each.
pub struct Product {
    pub(super) nest: Site,
    pub(super) sum: Site,
    /// The body of the sum's innermost loop.
    core: Site,
    /// The statements after the sum.
    pub(super) finish: Site,
    /// These three have no bodies.
    pub(super) rows: For,
    pub(super) columns: For,
    pub(super) terms: Vec<For>,
    pub(super) before: Block,
    pub(super) after: Block,
    /// The variables that one result needs from one phase to the next.
    pub(super) kept: Vec<VarId>,
    /// The next value of each running variable, from the operands' variables.
    pub(super) updates: Vec<(VarId, Expr)>,
    pub(super) row_operands: Vec<(VarId, Expr)>,
    pub(super) column_operands: Vec<(VarId, Expr)>,
    pub widest: Scalar,
}

fn refuse<T>(reason: &str) -> Outcome<T> {
    Err(Refusal::because(format!("the nest is not a product: {reason}")))
}

fn header(counted: &For) -> For {
    For { body: Vec::new(), start: counted.start.clone(), end: counted.end.clone(), ..*counted }
}

impl Product {
    /// Adds variables to the program, and the requirements under which packing is safe.
    pub fn new(session: &mut Session, rows: &Site, columns: &Site) -> Outcome<Product> {
        let program = &session.program;
        let (nest, inner) = if rows.holds(columns) { (rows, columns) } else { (columns, rows) };
        if nest.body(program) != *inner {
            return refuse("the loop over columns must be alone inside that over rows, or the reverse");
        }
        let body = inner.body(program);
        let Some(sum) = body.each().find(|site| site.as_loop(program).is_some()) else {
            return refuse("there is no loop over terms inside both loops");
        };
        let terms = sum.perfect_nest(program);
        let core = terms[terms.len() - 1].body(program);
        let statements = core.stmts(program).to_vec();
        let finish = body.with_range(sum.range().end..body.range().end);
        let mut product = Product {
            nest: nest.clone(),
            rows: header(rows.counted(program)),
            columns: header(columns.counted(program)),
            terms: terms.iter().map(|site| header(site.counted(program))).collect(),
            before: body.stmts(program)[..sum.range().start].to_vec(),
            after: finish.stmts(program).to_vec(),
            sum,
            core,
            finish,
            kept: Vec::new(),
            updates: Vec::new(),
            row_operands: Vec::new(),
            column_operands: Vec::new(),
            widest: Scalar::U8,
        };
        product.check_loops(session)?;
        let mut values = product.early_operands(&session.program);
        let early: Vec<VarId> = values.keys().copied().collect();
        product.evaluate(&statements, &mut values, session)?;
        values.retain(|var, _| !early.contains(var));
        product.keep_running_values(values, session)?;
        Ok(product)
    }

    /// Registers for each element of a tile, for each of its rows and for each of its vectors.
    pub fn registers(&self) -> [usize; 3] {
        [self.running().count(), self.row_operands.len(), self.column_operands.len()]
    }

    /// The kept variables that the sum reads or writes.
    pub(super) fn running(&self) -> impl Iterator<Item = VarId> {
        let in_sum = |var: &VarId| self.updates.iter().any(|(own, value)| own == var || value.uses(*var));
        self.kept.iter().copied().filter(in_sum)
    }

    fn uses_terms(&self, expr: &Expr) -> bool {
        self.terms.iter().any(|counted| expr.uses(counted.var))
    }

    fn check_loops(&self, session: &mut Session) -> Outcome {
        let program = &mut session.program;
        if !is_scalar_arithmetic(self.nest.stmts(program)) {
            return refuse("it has a check, a jump, a call or a vector in it");
        }
        let mut changing = assigned_vars(self.nest.stmts(program));
        changing.retain(|&var| var != self.rows.var && var != self.columns.var);
        for counted in [&self.rows, &self.columns].into_iter().chain(&self.terms) {
            let varies = |bound: &Expr| bound.reads_memory() || bound.uses_any(&changing);
            if counted.step != 1 || varies(&counted.start) || varies(&counted.end) {
                return refuse("its loops must count by 1 between bounds that are affine");
            }
        }
        if [&self.terms[0].start, &self.terms[0].end].iter().any(|bound| bound.uses(self.columns.var)) {
            return refuse("the number of terms depends on the column; exchange `rows` and `columns`");
        }
        for counted in &self.terms[1..] {
            let count = (Poly::of(&counted.end) - Poly::of(&counted.start)).to_expr();
            let moves = [self.rows.var, self.columns.var].iter().any(|&var| counted.start.uses(var));
            if moves || !program.is_known_at_entry(&count) {
                return refuse("an inner loop over terms changes its bounds");
            }
            program.require(
                count.at_most(Expr::index(1 << (INNER_TERM_BITS / (self.terms.len() - 1)))),
                "the length of scratch does not overflow",
            );
        }
        Ok(())
    }

    /// The variables that are set once before the sum, from the row alone or the column alone. They
    /// are packed with the operands, and take no registers of the tile.
    fn early_operands(&self, program: &Program) -> BTreeMap<VarId, Expr> {
        let nest = self.nest.stmts(program);
        let (scalars, stored) = (assigned_scalars(nest), stored_buffers(nest));
        let is_fixed = |value: &Expr| {
            let is_stored = |load: &Access| stored.iter().any(|&own| program.may_alias(own, load.buffer));
            let uses_both = value.uses(self.rows.var) && value.uses(self.columns.var);
            !uses_both && !value.uses_any(&scalars) && !value.loads().iter().any(is_stored)
        };
        let early = self.before.iter().filter_map(|stmt| {
            let StmtKind::Assign(var, value) = &stmt.kind else { return None };
            let is_set_again =
                any_stmt(nest, &mut |other| other != stmt && other.defined_vars().contains(var));
            (is_fixed(value) && !is_set_again).then(|| (*var, value.clone()))
        });
        early.collect()
    }

    /// Runs `block` on symbols, leaving each variable's value in terms of those at its start.
    fn evaluate(&self, block: &[Stmt], values: &mut BTreeMap<VarId, Expr>, session: &Session) -> Outcome {
        let current = |values: &BTreeMap<VarId, Expr>, var| {
            values.get(&var).cloned().unwrap_or_else(|| session.program.read(var))
        };
        for stmt in block {
            let value_of = |expr: &Expr| {
                let value = expr.rewrite(&mut |part| values.get(&part.as_var()?).cloned());
                if value.is_larger_than(MOST_UPDATE_NODES) {
                    refuse("its terms are too long")
                } else {
                    Ok(value)
                }
            };
            match &stmt.kind {
                StmtKind::Assign(var, value) => drop(values.insert(*var, value_of(value)?)),
                StmtKind::Store { .. } => {
                    return refuse("the sum stores to memory; use `scalar_replace` first");
                }
                StmtKind::If { condition, then, otherwise, .. } => {
                    let condition = value_of(condition)?;
                    let (mut taken, mut skipped) = (values.clone(), values.clone());
                    self.evaluate(then, &mut taken, session)?;
                    self.evaluate(otherwise, &mut skipped, session)?;
                    for &var in taken.keys().chain(skipped.keys()) {
                        let (a, b) = (current(&taken, var), current(&skipped, var));
                        values.insert(var, if a == b { a } else { choose(condition.clone(), a, b) });
                    }
                }
                _ => return refuse("the loops over terms are not perfectly nested"),
            }
        }
        Ok(())
    }

    /// Drops the temporaries from `values`, and takes the operands out of the rest.
    fn keep_running_values(&mut self, values: BTreeMap<VarId, Expr>, session: &mut Session) -> Outcome {
        let mut read = read_vars(&self.after);
        while let Some(next) = (values.iter().filter(|(var, _)| read.contains(var)))
            .map(|(_, value)| read_vars(&[Stmt::assign(self.rows.var, value.clone(), value.loc())]))
            .find(|used| !used.is_subset(&read))
        {
            read.extend(next);
        }
        let started = assigned_vars(&self.before);
        if values.keys().any(|var| read.contains(var) && !started.contains(var)) {
            return refuse("a running value does not start afresh for each result");
        }
        self.kept = started.intersection(&read).copied().collect();
        let types: Vec<Scalar> = self.kept.iter().map(|&var| session.program[var].ty.scalar).collect();
        if types.iter().any(|scalar| matches!(scalar, Scalar::Bool | Scalar::Index)) {
            return refuse("a subscript or a condition lives across the sum");
        }
        self.widest = types.into_iter().max_by_key(|scalar| scalar.bytes()).unwrap_or(Scalar::U8);
        for (var, value) in values.into_iter().filter(|(var, _)| read.contains(var)) {
            let update = self.extract(&value, &[], session)?;
            self.updates.push((var, update));
        }
        if self.row_operands.is_empty() || self.column_operands.is_empty() {
            return refuse("its terms need an operand for each row and one for each column");
        }
        Ok(())
    }

    /// Whether `expr` is the same in every result that differs only in `other`.
    fn is_shared(&self, expr: &Expr, other: VarId) -> bool {
        !expr.uses(other) && !self.kept.iter().any(|&var| expr.uses(var))
    }

    /// `expr`, which runs only under `guards`, with a variable in place of each operand.
    fn extract(&mut self, expr: &Expr, guards: &[Expr], session: &mut Session) -> Outcome<Expr> {
        let (row, column) = (self.rows.var, self.columns.var);
        let of_row = self.is_shared(expr, column);
        let is_constant = of_row && !expr.uses(row) && !self.uses_terms(expr) && !expr.may_fail();
        if is_constant {
            return Ok(expr.clone());
        }
        if of_row || self.is_shared(expr, row) {
            return self.operand(expr, guards, of_row, session);
        }
        let under = |condition: Expr| [guards, &condition.conjuncts()].concat();
        match expr.kind() {
            ExprKind::Select(condition, then, otherwise) => Ok(Expr::select(
                self.extract(condition, guards, session)?,
                self.extract(then, &under(condition.clone()), session)?,
                self.extract(otherwise, &under(!condition.clone()), session)?,
            )),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right)
                if expr.scalar() == Scalar::Bool =>
            {
                let reached = under(if *op == BinaryOp::And { left.clone() } else { !left.clone() });
                let left = self.extract(left, guards, session)?;
                Ok(Expr::binary(*op, left, self.extract(right, &reached, session)?))
            }
            _ if can_fail(expr) || expr.scalar() == Scalar::Index => {
                refuse("a load, a subscript or an integer division depends on both the row and the column")
            }
            _ => {
                let mut outcome = Ok(());
                let rebuilt = expr.map_operands(&mut |operand| {
                    let extracted = self.extract(operand, guards, session);
                    extracted.map_err(|refusal| outcome = Err(refusal)).unwrap_or_else(|()| operand.clone())
                });
                outcome.map(|()| rebuilt)
            }
        }
    }

    fn operand(
        &mut self,
        expr: &Expr,
        guards: &[Expr],
        of_row: bool,
        session: &mut Session,
    ) -> Outcome<Expr> {
        if expr.scalar() == Scalar::Index {
            return refuse("a subscript depends on both the row and the column");
        }
        let other = if of_row { self.columns.var } else { self.rows.var };
        let is_test = expr.scalar() == Scalar::Bool;
        let mut packed = if is_test { expr.clone().cast(self.widest) } else { expr.clone() };
        if expr.may_fail() && !guards.is_empty() && !session.is_safe_in(&self.core, expr) {
            // Only a guard on the operand's own side can go into the packing loop with it.
            let own = Expr::all(guards.iter().filter(|guard| self.is_shared(guard, other)).cloned());
            packed = Expr::select(own, packed.clone(), Expr::zero(packed.ty()));
            if guards.iter().any(|guard| !self.is_shared(guard, other)) {
                session.make_safe_in(&self.core, &packed)?;
            }
        }
        let operands = if of_row { &mut self.row_operands } else { &mut self.column_operands };
        let var = operands.iter().find(|(_, known)| *known == packed).map(|(var, _)| *var);
        let var = var.unwrap_or_else(|| {
            let var = session.program.new_var(name_of(&packed, session), packed.ty());
            operands.push((var, packed));
            var
        });
        Ok(session.program.read(var).cast(expr.scalar()))
    }
}

/// `condition ? then : otherwise`, as a minimum or a maximum where it is exactly that.
fn choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    let extreme = picked(&condition, &then, &otherwise).and_then(|extreme| extreme.to_expr());
    extreme.unwrap_or_else(|| Expr::select(condition, then, otherwise))
}

fn name_of(operand: &Expr, session: &Session) -> String {
    let first = operand.loads().into_iter().next();
    format!("{}_term", first.map_or("index", |load| &session.program[load.buffer].name))
}
