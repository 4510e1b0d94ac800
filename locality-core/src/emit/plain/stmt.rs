//! The statements that plain C writes in its own way.

use super::declared_type;
use crate::emit::Emitter;
use crate::emit::names::Named;
use crate::emit::prelude::scalar_name;
use crate::ir::CType;
use crate::ir::{
    Argument, BinaryOp, Binding, BufferId, BufferKind, Expr, ExprKind, FunctionId, Label, Program, Stmt,
    StmtKind, VarId, assigned_vars, walk_exprs,
};

fn reads(block: &[Stmt], var: VarId) -> usize {
    let mut count = 0;
    walk_exprs(block, &mut |expr| count += usize::from(expr.as_var() == Some(var)));
    count
}

impl Emitter<'_> {
    /// Writes `stmt` if it is one that differs. Its end is the end of the block labelled `ends`.
    pub fn plain_stmt(&mut self, stmt: &Stmt, ends: Option<Label>) -> bool {
        match &stmt.kind {
            StmtKind::Loop(body) => return self.plain_loop(stmt, body, ends),
            StmtKind::Labelled(label, body) if has_variable_array(self.program, body) => {
                // C forbids a jump into the scope of such an array.
                self.labelled(*label, |this| {
                    this.open("");
                    this.block(body);
                    this.close();
                });
            }
            StmtKind::Return(values) => self.plain_return(values),
            StmtKind::Call { function, arguments, results } => self.plain_call(*function, arguments, results),
            StmtKind::Check(condition, _) => {
                let fails = self.loose(&!condition.clone());
                let test = if fails == "true" { String::new() } else { format!("if ({fails}) ") };
                self.library_line("stdlib.h", format!("{test}abort();"));
            }
            StmtKind::Allocate { buffer, length, zeroed } => self.plain_allocation(*buffer, length, *zeroed),
            StmtKind::Free(buffer) => {
                let pointer = self.pointer(*buffer);
                self.library_line("stdlib.h", format!("free({pointer});"));
            }
            StmtKind::Bind { alias, target, .. } => {
                let (pointer, value) = (self.pointer(*alias), self.bound_fields(*alias, *target).remove(0));
                self.line(format!("{pointer} = {value};"));
            }
            StmtKind::Prefetch { .. } => {}
            _ => return false,
        }
        true
    }

    fn library_line(&mut self, header: &'static str, line: String) {
        self.prelude.includes.insert(header);
        self.line(line);
    }

    /// A loop that starts with its test becomes the `while` or `for` that it was written as.
    fn plain_loop(&mut self, stmt: &Stmt, body: &[Stmt], ends: Option<Label>) -> bool {
        let Some((Stmt { kind: StmtKind::If { condition, then, otherwise, .. }, .. }, body)) =
            body.split_first()
        else {
            return false;
        };
        let leaves = |exit: &Stmt| ends.is_some_and(|label| exit.kind == StmtKind::Exit(label));
        if !matches!((&then[..], &otherwise[..]), ([exit], []) if leaves(exit)) {
            return false;
        }
        let test = self.loose(&!condition.clone());
        match body.split_last() {
            Some((Stmt { kind: StmtKind::Assign(var, next), .. }, body))
                if condition.uses(*var)
                    && assigned_vars(body).iter().all(|inner| inner == var || !next.uses(*inner)) =>
            {
                let all: usize =
                    self.program.functions.iter().map(|function| reads(&function.body, *var)).sum();
                let is_own = all == reads(std::slice::from_ref(stmt), *var);
                let (start, step) = (self.take_start(*var, is_own), self.step(*var, next));
                self.loop_body(&format!("for ({start}; {test}; {step})"), body, ends);
                if start.starts_with(&(self.prelude.ty(self.program[*var].ty) + " ")) {
                    self.names.release(Named::Var(*var));
                }
            }
            _ => self.loop_body(&format!("while ({test})"), body, ends),
        }
        true
    }

    /// Takes back the last line if it sets `var`. A declaration must be for the loop alone.
    fn take_start(&mut self, var: VarId, is_own: bool) -> String {
        let (ty, name) = (self.prelude.ty(self.program[var].ty), self.var(var));
        let text = &mut self.frame.text;
        let last = text.trim_end().rfind('\n').map_or(0, |at| at + 1);
        let line = text[last..].trim().trim_end_matches(';').to_owned();
        if line.starts_with(&format!("{name} = ")) || is_own && line.starts_with(&format!("{ty} {name} = ")) {
            text.truncate(last);
            return line;
        }
        String::new()
    }

    fn step(&mut self, var: VarId, next: &Expr) -> String {
        let name = self.var(var);
        match next.kind() {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), own, by) if own.as_var() == Some(var) => {
                let sign = if *op == BinaryOp::Add { '+' } else { '-' };
                if by.as_int() == Some(1) {
                    format!("{name}{sign}{sign}")
                } else {
                    format!("{name} {sign}= {}", self.loose(by))
                }
            }
            _ => format!("{name} = {}", self.loose(next)),
        }
    }

    fn plain_return(&mut self, values: &[Expr]) {
        let texts: Vec<String> = values.iter().map(|value| self.loose(value)).collect();
        let list = texts.join(", ");
        let result = self.program.result.as_ref().filter(|_| !self.frame.is_recursive());
        let line = match (result, values) {
            (Some(ty @ CType::Record(_)), _) => format!("return ({}){{{list}}};", declared_type(ty)),
            (Some(CType::Complex(_)), _) => format!("return __builtin_complex({list});"),
            (Some(ty @ CType::Vector(_)), _) => format!("return ({})({list});", declared_type(ty)),
            (_, [_]) => format!("return {list};"),
            _ => {
                for (at, text) in texts.iter().enumerate() {
                    self.line(format!("*lc_result{at} = {text};"));
                }
                "return;".to_owned()
            }
        };
        self.line(line);
    }

    fn plain_call(&mut self, function: FunctionId, arguments: &[Argument], results: &[VarId]) {
        let mut values = Vec::new();
        for (argument, param) in arguments.iter().zip(&self.program[function].params) {
            values.push(match (argument, param) {
                (Argument::Value(value), _) => self.loose(value),
                (Argument::Buffer(target), Binding::Buffer(alias)) => {
                    self.bound_fields(*alias, *target).remove(0)
                }
                (Argument::Buffer(_), Binding::Var(_)) => unreachable!("a buffer is passed for a value"),
            });
        }
        for shared in self.shared.bindings() {
            values.push(match shared {
                Binding::Var(var) => self.var(var),
                Binding::Buffer(buffer) => self.pointer(buffer),
            });
        }
        let mut results: Vec<String> = results.iter().map(|var| self.var(*var)).collect();
        let assigned = if results.len() == 1 { results.remove(0) + " = " } else { String::new() };
        values.extend(results.iter().map(|name| format!("&{name}")));
        let name = self.names.get(self.program, Named::Function(function));
        self.line(format!("{assigned}{name}({});", values.join(", ")));
    }

    fn plain_allocation(&mut self, buffer: BufferId, length: &Expr, zeroed: bool) {
        let (name, count) = (self.pointer(buffer), self.loose(length));
        if self.program[buffer].kind == BufferKind::Heap {
            return self.library_line("stdlib.h", format!("{name} = calloc({count}, sizeof *{name});"));
        }
        let declaration = format!("{} {name}[{count}];", scalar_name(self.program[buffer].element));
        if length.as_int().is_none() {
            self.line(declaration);
        } else if !self.frame.top.contains(&declaration) {
            self.frame.top.push(declaration);
        }
        if zeroed {
            self.library_line("string.h", format!("memset({name}, 0, sizeof {name});"));
        }
    }
}

/// Whether `block` itself declares an array whose length is not a constant.
fn has_variable_array(program: &Program, block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match &stmt.kind {
        StmtKind::Allocate { buffer, length, .. } => {
            program[*buffer].kind == BufferKind::Local && length.as_int().is_none()
        }
        _ => false,
    })
}
