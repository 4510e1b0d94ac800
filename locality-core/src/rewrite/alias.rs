//! Accesses to a viewed buffer through an alias, which may stand for other buffers too.

use std::collections::BTreeMap;

use crate::ir::{
    Argument, Binding, BufferId, BufferKind, Expr, ExprKind, Loc, Program, Scalar, Stmt, StmtKind, VarId,
    rewrite_stmts,
};

/// The aliases that may stand for `buffer`.
fn aliases_of(program: &Program, buffer: BufferId) -> Vec<BufferId> {
    program
        .buffer_ids()
        .filter(|&id| matches!(&program[id].kind, BufferKind::Alias(targets) if targets.contains(&buffer)))
        .collect()
}

/// Makes every access to `buffer` name it. Each alias that might stand for it gets a flag that says
/// whether it does, and from then on stands only for its other targets.
pub fn dispatch(program: &mut Program, buffer: BufferId) {
    let mut flags = BTreeMap::new();
    for alias in aliases_of(program, buffer) {
        let name = format!("{}_is_{}", program[alias].name, program[buffer].name);
        let flag = program.new_var(name, Scalar::Bool);
        let BufferKind::Alias(targets) = &mut program[alias].kind else { continue };
        targets.retain(|target| *target != buffer);
        flags.insert(alias, Flag { var: flag, has_others: !targets.is_empty() });
    }
    if flags.is_empty() {
        return;
    }
    let dispatch = Dispatch {
        buffer,
        flags,
        params: program.functions.iter().map(|function| function.params.clone()).collect(),
    };
    for function in &mut program.functions {
        let mut used = Vec::new();
        let body = rewrite_stmts(std::mem::take(&mut function.body), &mut |stmt, out| {
            dispatch.stmt(stmt, &mut used, out)
        });
        let passed: Vec<VarId> = function.params.iter().filter_map(|param| dispatch.flag_of(param)).collect();
        used.sort();
        used.dedup();
        let cleared = used.into_iter().filter(|flag| !passed.contains(flag));
        function.body =
            cleared.map(|flag| Stmt::assign(flag, Expr::bool(false), Loc::NONE)).chain(body).collect();
        function.params.extend(passed.into_iter().map(Binding::Var));
    }
}

struct Flag {
    var: VarId,
    has_others: bool,
}

struct Dispatch {
    buffer: BufferId,
    flags: BTreeMap<BufferId, Flag>,
    /// The parameters of each function before the flags are added.
    params: Vec<Vec<Binding>>,
}

impl Dispatch {
    fn flag_of(&self, param: &Binding) -> Option<VarId> {
        Some(self.flags.get(&param.buffer()?)?.var)
    }

    /// Whether `target` is the viewed buffer now.
    fn is_viewed(&self, target: Option<BufferId>) -> Expr {
        match target.and_then(|target| self.flags.get(&target)) {
            Some(flag) => Expr::new(ExprKind::Var(flag.var), Scalar::Bool, Loc::NONE),
            None => Expr::bool(target == Some(self.buffer)),
        }
    }

    /// The same for an access, which is made only through an alias that is bound.
    fn accesses_viewed(&self, alias: BufferId) -> Expr {
        if self.flags[&alias].has_others { self.is_viewed(Some(alias)) } else { Expr::bool(true) }
    }

    fn expr(&self, expr: &Expr) -> Option<Expr> {
        let (condition, direct) = match expr.kind() {
            ExprKind::Load(alias, at) if self.flags.contains_key(alias) => {
                (self.accesses_viewed(*alias), ExprKind::Load(self.buffer, at.clone()))
            }
            ExprKind::Begin(alias) | ExprKind::End(alias) | ExprKind::Present(alias)
                if !self.flags.contains_key(alias) =>
            {
                return None;
            }
            ExprKind::Begin(alias) => (self.is_viewed(Some(*alias)), ExprKind::Begin(self.buffer)),
            ExprKind::End(alias) => (self.is_viewed(Some(*alias)), ExprKind::End(self.buffer)),
            ExprKind::Present(alias) => (self.is_viewed(Some(*alias)), ExprKind::Present(self.buffer)),
            _ => return None,
        };
        Some(Expr::select(condition, Expr::new(direct, expr.ty(), expr.loc()), expr.clone()))
    }

    fn stmt(&self, mut stmt: Stmt, used: &mut Vec<VarId>, out: &mut Vec<Stmt>) {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = expr.rewrite(&mut |part| self.expr(part)));
        let loc = stmt.loc;
        let mut direct = None;
        match &mut stmt.kind {
            StmtKind::Bind { alias, target, .. } if self.flags.contains_key(alias) => {
                used.push(self.flags[alias].var);
                out.push(Stmt::assign(self.flags[alias].var, self.is_viewed(*target), loc));
                *target = target.filter(|target| *target != self.buffer);
            }
            StmtKind::Call { function, arguments, .. } => {
                let mut flags = Vec::new();
                for (param, argument) in self.params[function.0 as usize].iter().zip(arguments.iter_mut()) {
                    if let (Some(_), Argument::Buffer(target)) = (self.flag_of(param), argument) {
                        flags.push(Argument::Value(self.is_viewed(*target)));
                        *target = target.filter(|target| *target != self.buffer);
                    }
                }
                arguments.extend(flags);
            }
            StmtKind::Store { buffer: alias, offset, value, mask } if self.flags.contains_key(alias) => {
                let (offset, value, mask) = (offset.clone(), value.clone(), mask.clone());
                direct = Some((
                    self.accesses_viewed(*alias),
                    StmtKind::Store { buffer: self.buffer, offset, value, mask },
                ));
            }
            StmtKind::Check(condition, fault)
                if fault.buffer.is_some_and(|alias| self.flags.contains_key(&alias)) =>
            {
                let mut own = fault.clone();
                own.buffer = Some(self.buffer);
                let failed = self.is_viewed(fault.buffer) & !condition.clone();
                out.push(Stmt::check(!failed, own, loc));
            }
            _ => {}
        }
        out.push(match direct {
            Some((condition, direct)) if condition == Expr::bool(true) => direct.at(loc),
            Some((condition, direct)) => Stmt::branch(condition, vec![direct.at(loc)], vec![stmt], loc),
            None => stmt,
        });
    }
}
