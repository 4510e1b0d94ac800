//! An order as nested loops, in the user's names.

use locality_core::analysis::poly::canonical;
use locality_core::ir::{Expr, Program, Scalar, VarId, rewrite_exprs};

use super::instance::Instance;
use super::operation::Reference;
use super::regularity::Node;

/// One line for each loop and statement.
pub fn listing(instance: &Instance, order: &[usize], nodes: &[Node]) -> Vec<String> {
    let mut printer = Printer { instance, order, program: instance.program.clone(), lines: Vec::new() };
    for node in nodes {
        let indices: Vec<Expr> = node.indices.iter().map(|index| Expr::index(*index)).collect();
        printer.node(node, &indices, 0);
    }
    printer.lines
}

struct Printer<'a> {
    instance: &'a Instance<'a>,
    order: &'a [usize],
    /// Takes the names of the new loops.
    program: Program,
    lines: Vec<String>,
}

impl Printer<'_> {
    /// `indices` are the node's, in terms of the loops around it.
    fn node(&mut self, node: &Node, indices: &[Expr], depth: usize) {
        let Some(body) = node.iterations.first() else {
            return self.statement(
                self.instance.statements[self.order[node.start]].operation,
                indices,
                depth,
            );
        };
        let counter = self.program.new_var(format!("t{depth}"), Scalar::Index);
        self.line(depth, &format!("for t{depth} in 0..{}", node.iterations.len()));
        let moved = indices.iter().zip(&node.steps);
        let moved: Vec<Expr> = moved
            .map(|(index, step)| index.clone() + Expr::index(*step) * self.program.read(counter))
            .collect();
        let mut rest = moved.as_slice();
        for inner in body {
            let (own, after) = rest.split_at(inner.indices.len());
            self.node(inner, own, depth + 1);
            rest = after;
        }
    }

    fn statement(&mut self, operation: usize, indices: &[Expr], depth: usize) {
        let operation = &self.instance.operations[operation];
        let mut stmts = operation.stmts.clone();
        rewrite_exprs(&mut stmts, &mut |part| {
            Some(indices[operation.loops.iter().position(|var| part.as_var() == Some(*var))?].clone())
        });
        rewrite_exprs(&mut stmts, &mut |part| (part.scalar() == Scalar::Index).then(|| canonical(part)));
        for reference in operation.reads().into_iter().chain(operation.writes()) {
            if let Reference::Var(var) = reference {
                self.name_copy(var, indices);
            }
        }
        self.program.show_block(&stmts).lines().for_each(|line| self.line(depth, line));
    }

    /// Where iterations may now interleave, says which iteration's copy of a variable is meant.
    fn name_copy(&mut self, var: VarId, indices: &[Expr]) {
        let is_own = |references: Vec<Reference>| references.contains(&Reference::Var(var));
        let users =
            self.instance.operations.iter().filter(|it| is_own(it.reads()) || is_own(it.writes())).count();
        if let Some(&scope) = self.instance.scopes.get(&var).filter(|scope| **scope > 0 && users > 1) {
            let copy: Vec<String> =
                indices[..scope].iter().map(|index| self.program.show(&canonical(index))).collect();
            self.program[var].name = format!("{}[{}]", self.instance.program[var].name, copy.join(", "));
        }
    }

    fn line(&mut self, depth: usize, text: &str) {
        self.lines.push(format!("{}{text}", "  ".repeat(depth)));
    }
}
