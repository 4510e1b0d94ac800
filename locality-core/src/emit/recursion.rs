//! Functions that recurse. Each returns its status and its results in one struct, and reaches what
//! it takes from the entry through one pointer.

use super::Emitter;
use super::function::{call_like, declarator};
use super::names::Named;
use super::uses::Uses;
use crate::analysis::effects::Effects;
use crate::ir::FaultKind;
use crate::ir::{
    Argument, Binding, Expr, Function, FunctionId, Loc, Stmt, StmtKind, VarId, any_stmt, walk_stmts,
};

fn always_fails(function: &Function) -> bool {
    let returns = any_stmt(&function.body, &mut |stmt| matches!(stmt.kind, StmtKind::Return(_)));
    let last = function.body.last().map(|stmt| &stmt.kind);
    !returns && matches!(last, Some(StmtKind::Check(condition, _)) if condition.as_int() == Some(0))
}

/// How many levels of a function to inline into itself. Compilers do so for the original, but take
/// the checks here for too much code.
fn inlined_levels(function: &Function, id: FunctionId) -> usize {
    const MOST_STATEMENTS: usize = 400;
    let (mut statements, mut calls, mut is_light) = (0, 0usize, true);
    walk_stmts(&function.body, &mut |stmt| {
        statements += 1;
        calls += usize::from(matches!(stmt.kind, StmtKind::Call { function, .. } if function == id));
        is_light &= !matches!(stmt.kind, StmtKind::Allocate { .. } | StmtKind::For(_) | StmtKind::Loop(_));
    });
    let fits = |levels: &u32| {
        is_light && calls > 0 && statements * calls.saturating_pow(*levels + 1) <= MOST_STATEMENTS
    };
    (1..=3).take_while(fits).count()
}

impl Emitter<'_> {
    fn function_name(&mut self, id: FunctionId) -> String {
        self.names.get(self.program, Named::Function(id))
    }

    fn outcome_type(&self, id: FunctionId) -> String {
        format!("lc_outcome{}", id.0)
    }

    /// The head of a function, or of one of its inlined copies.
    fn head(&mut self, id: FunctionId, copy: Option<&str>) -> String {
        let function = &self.program[id];
        let parameters =
            [vec!["const lc_shared *shared".to_owned()], self.parameters(&function.params)].concat();
        let (kind, name) = match copy {
            Some(name) => ("LC_INLINE", name.to_owned()),
            None if always_fails(function) => {
                ("static __attribute__((cold, noinline))", self.function_name(id))
            }
            None => ("static __attribute__((noinline))", self.function_name(id)),
        };
        call_like(&format!("{kind} {} {name}", self.outcome_type(id)), &parameters, "")
    }

    pub fn recursive_functions(&mut self) {
        let ids: Vec<FunctionId> = (1..self.program.functions.len() as u32).map(FunctionId).collect();
        if ids.is_empty() {
            return;
        }
        (self.prelude.has_heap, self.prelude.has_recursion) = (true, true);
        let own = [("lc_context *", "context"), ("lc_heap *", "heap"), ("lc_stack", "lc_depth")];
        let mut fields = own.map(|(ty, name)| (ty.to_owned(), name.to_owned())).to_vec();
        fields.extend(self.all_fields(&self.shared.bindings()));
        self.struct_of("lc_shared", &fields);
        for &id in &ids {
            // A status as wide as a register never shares one with a result.
            let mut fields = vec![("int64_t".to_owned(), "status".to_owned())];
            let results = self.program[id].results.iter().enumerate();
            fields.extend(results.map(|(at, ty)| (self.prelude.ty(*ty), format!("result{at}"))));
            let name = self.outcome_type(id);
            self.struct_of(&name, &fields);
        }
        let prototypes = ids.iter().map(|id| self.head(*id, None) + ";\n").collect();
        self.definitions.push(prototypes);
        for id in ids {
            let levels = if self.is_general { 0 } else { inlined_levels(&self.program[id], id) };
            let mut inner = (!self.is_general).then(|| self.base_cases(id)).flatten();
            for _ in 0..levels {
                let name = self.names.fresh(&format!("{}_inlined", self.program[id].name));
                self.recursive_function(id, &self.program[id].body, Some(&name), inner.replace(name.clone()));
            }
            self.recursive_function(id, &self.program[id].body, None, inner);
        }
    }

    /// An inlined copy that has only the statements before the first call, and otherwise calls the
    /// function, which starts over. It saves the leaves a whole frame. Its name, if there can be one.
    fn base_cases(&mut self, id: FunctionId) -> Option<String> {
        let function = &self.program[id];
        let can_repeat = |stmt: &&Stmt| {
            !any_stmt(std::slice::from_ref(stmt), &mut |inner| match inner.kind {
                StmtKind::Assign(var, _) => function.params.contains(&Binding::Var(var)),
                StmtKind::If { .. } | StmtKind::Check(..) | StmtKind::Return(_) => false,
                _ => true,
            })
        };
        let mut body: Vec<Stmt> = function.body.iter().take_while(can_repeat).cloned().collect();
        let returns =
            |stmt: &Stmt| !stmt.blocks().is_empty() && Effects::of(std::slice::from_ref(stmt)).returns;
        body.truncate(body.iter().rposition(returns)? + 1);
        let recurses =
            &mut |stmt: &Stmt| matches!(stmt.kind, StmtKind::Call { function, .. } if function == id);
        any_stmt(&function.body, recurses).then_some(())?;
        let name = self.names.fresh(&format!("{}_base", function.name));
        self.recursive_function(id, &body, Some(&name), None);
        Some(name)
    }

    /// A function or an inlined `copy` of it, whose calls of itself go to the `inner` copy. A copy with
    /// only the start of the `body` then calls the function.
    fn recursive_function(
        &mut self,
        id: FunctionId,
        body: &[Stmt],
        copy: Option<&str>,
        inner: Option<String>,
    ) {
        let function = &self.program[id];
        let outside = Uses::outside(self.program, body, &function.params).bindings();
        let copied = self.all_fields(&outside);
        let mut at_hand = [function.params.clone(), outside].concat();
        at_hand.extend(self.shared.vars.iter().copied().map(Binding::Var));
        let outcome = Some(self.outcome_type(id));
        let (text, _) = self.body(body, &at_hand, outcome, |this| {
            this.frame
                .top
                .extend(copied.iter().map(|field| format!("{} = shared->{};", declarator(field), field.1)));
            this.frame.inner_copy = inner.map(|name| (id, name));
            this.frame.is_copy = copy.is_some();
            if body.len() < function.body.len() {
                let values: String =
                    this.all_fields(&function.params).iter().map(|(_, name)| format!(", {name}")).collect();
                this.frame.ending = Some(format!("return {}(shared{values});", this.function_name(id)));
            }
            this.forget_freed();
        });
        let head = self.head(id, copy);
        self.definitions.push(format!("{head} {text}"));
    }

    pub fn return_outcome(&mut self, outcome: &str, values: &[Expr]) {
        let values: String = values.iter().map(|value| format!(", {}", self.loose(value))).collect();
        // A released block keeps its contents until the next request, so the values can still be read.
        self.release_locals();
        self.line(format!("return ({outcome}){{0{values}}};"));
    }

    pub fn call(&mut self, function: FunctionId, arguments: &[Argument], results: &[VarId], loc: Loc) {
        let callee = &self.program[function];
        let mut values = vec![if self.frame.is_recursive() { "shared" } else { "&shared" }.to_owned()];
        for (argument, param) in arguments.iter().zip(&callee.params) {
            match (argument, param) {
                (Argument::Buffer(target), Binding::Buffer(alias)) => {
                    values.extend(self.bound_fields(*alias, *target))
                }
                (Argument::Value(value), _) => values.push(self.loose(value)),
                (Argument::Buffer(_), Binding::Var(_)) => unreachable!("a buffer is passed for a value"),
            }
        }
        // Testing here rather than on entry spares the leaves, which are half of all calls.
        let is_tested = self.frame.stack_tested_at.is_some() || self.frame.is_copy;
        if self.frame.is_recursive() && !is_tested && !always_fails(callee) {
            self.fail_if("LC_IS_TOO_DEEP(shared->lc_depth)", FaultKind::Stack, &callee.name, loc);
            self.frame.stack_tested_at = Some(self.frame.depth);
        }
        self.open("");
        if !self.frame.is_recursive() {
            let limit = "lc_stack_from(LC_FRAME)".to_owned();
            let mut members = vec!["context".to_owned(), self.heap().to_owned(), limit];
            members.extend(self.all_fields(&self.shared.bindings()).into_iter().map(|(_, name)| name));
            self.line(format!("lc_shared shared = {{{}}};", members.join(", ")));
        }
        let inner = self.frame.inner_copy.clone().filter(|(of, _)| *of == function);
        let name = inner.map_or_else(|| self.function_name(function), |(_, name)| name);
        let outcome = self.outcome_type(function);
        self.line(format!("const {outcome} lc_got = {name}({});", values.join(", ")));
        self.line(format!("if (LC_UNLIKELY(lc_got.status)) {}", self.leave("lc_got.status")));
        for (at, var) in results.iter().enumerate() {
            let var = self.var(*var);
            self.line(format!("{var} = lc_got.result{at};"));
        }
        self.close();
        self.forget_freed();
    }
}
