//! Statements and control flow.

use super::Emitter;
use super::expr::Binds;
use super::masked_groups::may_mask_a_group;
use super::names::string_literal;
use super::overreads;
use super::uses::{is_outlined, slices_behind};
use super::wrap::wrapped;
use crate::ir::BufferKind;
use crate::ir::FaultKind;
use crate::ir::Role;
use crate::ir::{Block, BufferId, Expr, ExprKind, Fault, For, Label, Loc, LoopMode, Stmt, StmtKind};

fn fault_name(kind: FaultKind) -> &'static str {
    match kind {
        FaultKind::OutOfBounds => "LC_OUT_OF_BOUNDS",
        FaultKind::Overlap => "LC_OVERLAP",
        FaultKind::Overflow => "LC_OVERFLOW",
        FaultKind::Division => "LC_DIVISION",
        FaultKind::Assertion => "LC_ASSERTION",
        FaultKind::Abort => "LC_ABORT",
        FaultKind::Allocation => "LC_ALLOCATION",
        FaultKind::MissingReturn => "LC_MISSING_RETURN",
        FaultKind::InvalidPointer => "LC_INVALID_POINTER",
        FaultKind::Stack => "LC_STACK",
    }
}

/// Whether conditional moves would make each iteration wait for the one before.
fn is_better_as_a_branch(condition: &Expr, then: &[Stmt]) -> bool {
    let is_record = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(var, value) if value.scalar().is_float() && condition.uses(*var));
    match then {
        // `normalise` leaves this branch only where a conditional move would feed the next load.
        [Stmt { kind: StmtKind::Assign(_, value), .. }] => {
            value.scalar().is_integer() && condition.reads_memory()
        }
        // The best item so far, with its place. A new one is rare.
        _ => then.iter().any(is_record) && then.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..))),
    }
}

impl Emitter<'_> {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.frame.text += &wrapped(text.as_ref(), 4 * self.frame.depth);
    }

    pub fn open(&mut self, head: &str) {
        self.line(format!("{head} {{").trim_start());
        self.frame.depth += 1;
    }

    /// Ends one branch and starts the next.
    pub fn otherwise(&mut self, head: &str) {
        self.dedent();
        self.open(&format!("}} {head}"));
    }

    fn dedent(&mut self) {
        self.frame.stack_tested_at.take_if(|depth| *depth == self.frame.depth);
        self.frame.depth -= 1;
    }

    pub fn close(&mut self) {
        self.dedent();
        self.line("}");
    }

    pub fn block(&mut self, block: &[Stmt]) {
        let mut said = None;
        for stmt in block {
            if let StmtKind::Require(condition, purpose) = &stmt.kind
                && *condition != Expr::bool(true)
                && said.replace(purpose) != Some(purpose)
            {
                self.line(format!("/* Requires that {purpose}. */"));
            }
            self.stmt(stmt, None);
        }
    }

    /// Declares the variables that are first used in `stmt`. Gives the type to put before it, if it
    /// is the assignment that declares one.
    fn declare_before(&mut self, stmt: &Stmt) -> String {
        let mut declared = String::new();
        for var in self.frame.declarations.take_before(stmt) {
            let (ty, name) = (self.prelude.ty(self.program[var].ty), self.var(var));
            match &stmt.kind {
                StmtKind::Assign(assigned, value) if *assigned == var && !value.uses(var) => {
                    declared = ty + " "
                }
                _ if self.program[var].ty.is_vector() => self.line(format!("{ty} {name} = {{0}};")),
                _ => self.line(format!("{ty} {name} = 0;")),
            }
        }
        declared
    }

    /// Writes a statement whose end is also the end of the block labelled `ends`.
    fn stmt(&mut self, stmt: &Stmt, ends: Option<Label>) {
        let declared = self.declare_before(stmt);
        if self.is_plain && self.plain_stmt(stmt, ends) {
            return;
        }
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                let (name, value) = (self.var(*var), self.loose(value));
                self.line(format!("{declared}{name} = {value};"));
            }
            StmtKind::Store { buffer, offset, value, mask } => {
                self.store(*buffer, offset, value, mask.as_ref())
            }
            StmtKind::If { condition, then, otherwise, role } => {
                self.branch(condition, then, otherwise, *role)
            }
            StmtKind::For(counted) if is_outlined(counted) => self.parallel_loop(counted, stmt.loc),
            StmtKind::For(counted) => self.counted_loop(counted, ends),
            StmtKind::Loop(body) => self.loop_body("for (;;)", body, ends),
            StmtKind::Labelled(label, body) => self.labelled(*label, |this| {
                for (at, inner) in body.iter().enumerate() {
                    this.stmt(inner, (at + 1 == body.len()).then_some(*label));
                }
            }),
            StmtKind::Exit(label) => self.exit(*label),
            StmtKind::Return(values) => self.return_values(values),
            StmtKind::Call { function, arguments, results } => {
                self.call(*function, arguments, results, stmt.loc)
            }
            StmtKind::Check(condition, fault) => self.check(condition, fault, stmt.loc),
            StmtKind::Require(condition, _) if *condition == Expr::bool(true) => {}
            StmtKind::Require(condition, _) => {
                let (fails, leave) = (self.loose(&!condition.clone()), self.hand_over(self.symbols.general));
                self.line(format!("if (LC_UNLIKELY({fails})) {leave}"));
            }
            StmtKind::Allocate { buffer, length, zeroed } => {
                self.allocate(*buffer, length, *zeroed, stmt.loc)
            }
            StmtKind::Free(buffer) => self.free(*buffer, stmt.loc),
            StmtKind::Bind { alias, target: Some(family), member: Some(number) } => {
                self.bind_member(*alias, *family, number)
            }
            StmtKind::Bind { alias, target, .. } => self.bind(*alias, *target),
            StmtKind::Prefetch { buffer, offset, for_write } => self.prefetch(*buffer, offset, *for_write),
            StmtKind::Print { to_stderr, format, values } => self.print(*to_stderr, format, values),
            StmtKind::CallOriginal => {
                let leave = self.hand_over(self.symbols.original);
                self.line(leave);
            }
            StmtKind::StoreThrough { .. }
            | StmtKind::CopyBytes { .. }
            | StmtKind::FillBytes { .. }
            | StmtKind::FreePointer(_) => unreachable!("pointers end at `normalise`"),
        }
    }

    fn store(&mut self, buffer: BufferId, offset: &Expr, value: &Expr, mask: Option<&Expr>) {
        let line = match value.kind() {
            _ if self.frame.is_streaming
                && self.program[buffer].kind == BufferKind::Slice
                && value.ty().bytes() >= 16 =>
            {
                self.x86_stream(buffer, offset, value) + ";"
            }
            // The bytes of one scalar, as in a record of mixed types.
            ExprKind::Bitcast(scalar)
                if scalar.ty().lanes == 1
                    && value.ty().is_vector()
                    && mask.is_none()
                    && !offset.ty().is_vector() =>
            {
                return self.store(buffer, offset, scalar, None);
            }
            _ if value.ty().is_vector() && (mask.is_some() || offset.ty().is_vector()) => {
                self.store_lanes(buffer, offset, value, mask) + ";"
            }
            _ if value.ty().is_vector() => self.store_vector(buffer, offset, value) + ";",
            _ => {
                let guard = mask.map(|mask| format!("if ({}) ", self.loose(mask))).unwrap_or_default();
                format!("{guard}{} = {};", self.element(buffer, offset, value.ty()).0, self.loose(value))
            }
        };
        self.line(line);
    }

    fn branch(&mut self, condition: &Expr, then: &Block, otherwise: &Block, role: Role) {
        if then.is_empty() && !otherwise.is_empty() {
            return self.branch(&!condition.clone(), otherwise, then, Role::Choice);
        }
        match role {
            _ if self.is_plain => {}
            Role::Version(purpose) => self.line(format!("/* A version for when {purpose}. */")),
            Role::Guard => self.line("/* A version for when one test can stand for the checks of a loop. */"),
            Role::Choice | Role::Rare => {}
        }
        let head = format!("if ({})", self.loose(condition));
        self.open(&head);
        if otherwise.is_empty() && is_better_as_a_branch(condition, then) && !self.is_plain {
            self.line("LC_STAY_SCALAR;");
        }
        self.block(then);
        if !otherwise.is_empty() {
            self.otherwise("else");
            self.block(otherwise);
        }
        self.close();
    }

    fn counted_loop(&mut self, counted: &For, ends: Option<Label>) {
        let (var, start) = (self.var(counted.var), self.loose(&counted.start));
        let end = self.loose_within(counted.end.unwidened().unwrap_or(&counted.end), Binds::Shift);
        let step = if counted.step == 1 { format!("{var}++") } else { format!("{var} += {}", counted.step) };
        let is_innermost = counted.body.iter().all(|stmt| stmt.blocks().is_empty());
        let (hint, barrier) = match counted.mode {
            _ if self.is_plain => ("", ""),
            LoopMode::Few => ("LC_FEW ", ", LC_STAY_SCALAR"),
            _ if overreads::may_overread(counted) || (self.has_avx() && may_mask_a_group(counted)) => {
                if overreads::is_short(counted) {
                    ("LC_UNROLLED ", "")
                } else {
                    ("", ", LC_STAY_SCALAR")
                }
            }
            _ if counted.independent && is_innermost => ("LC_INDEPENDENT ", ""),
            _ => ("", ""),
        };
        let head = format!("{hint}for (int64_t {var} = {start}; {var} < {end}; {step}{barrier})");
        self.frame.is_streaming = counted.mode == LoopMode::Streaming;
        self.loop_body(&head, &counted.body, ends);
        self.frame.is_streaming = false;
    }

    pub fn loop_body(&mut self, head: &str, body: &[Stmt], breaks: Option<Label>) {
        let continues = match body.last().map(|stmt| &stmt.kind) {
            Some(StmtKind::Labelled(label, _)) => Some(*label),
            _ => None,
        };
        self.frame.loops.push((breaks, continues));
        self.open(head);
        self.block(body);
        self.close();
        self.frame.loops.pop();
    }

    /// Writes a block and, if a `goto` needs one, the label after it.
    pub fn labelled(&mut self, label: Label, write: impl FnOnce(&mut Self)) {
        let outer = self.frame.labels.insert(label, None);
        write(self);
        if let Some(Some(name)) = self.frame.labels.insert(label, outer.flatten()) {
            self.line(format!("{name}:;"));
            self.frame.stack_tested_at = None;
        }
    }

    fn exit(&mut self, label: Label) {
        match self.frame.loops.last() {
            Some((breaks, _)) if *breaks == Some(label) => self.line("break;"),
            Some((_, continues)) if *continues == Some(label) => self.line("continue;"),
            _ => {
                let name = self.frame.labels.entry(label).or_default();
                let line = format!("goto {};", name.get_or_insert_with(|| self.names.fresh("done")));
                self.line(line);
            }
        }
    }

    /// `"file.c:12"`, as a C literal.
    fn place(&self, loc: Loc) -> String {
        let location = self.program.location(loc);
        let file = location.file.rsplit(['/', '\\']).next().unwrap_or_default();
        string_literal(&if loc.line == 0 { String::new() } else { format!("{file}:{}", loc.line) })
    }

    pub fn fail_if(&mut self, condition: &str, kind: FaultKind, subject: &str, loc: Loc) {
        let (context, kind, subject, place) =
            (self.context(), fault_name(kind), string_literal(subject), self.place(loc));
        let leave = self.leave(&format!("lc_fail({context}, {kind}, {subject}, {place})"));
        self.line(format!("if ({condition}) {leave}"));
    }

    fn check(&mut self, condition: &Expr, fault: &Fault, loc: Loc) {
        let fails = self.loose(&!condition.clone());
        let subject = fault.buffer.map_or("", |buffer| &self.program[buffer].name);
        let (FaultKind::OutOfBounds, Some(buffer), Some(offset)) = (fault.kind, fault.buffer, &fault.offset)
        else {
            return self.fail_if(&fails, fault.kind, subject, loc);
        };
        let (context, place, pointer) = (self.context(), self.place(loc), self.pointer(buffer));
        // An alias takes the name of the slice that it stands for.
        let subject = slices_behind(self.program, buffer).fold(string_literal(subject), |others, slice| {
            let name = string_literal(&self.program[slice].name);
            format!("(const void *){pointer} == {} ? {name} : {others}", self.pointer(slice))
        });
        let (offset, end, group) = (self.loose(offset), self.end(buffer), self.program[buffer].group);
        self.line(format!("if ({fails})"));
        let mut status = format!("lc_out_of_bounds({context}, {subject}, {place}, {offset}, {end}, {group})");
        if let Some(dangles) = self.dangles(buffer) {
            status =
                format!("{dangles} ? lc_fail({context}, LC_INVALID_POINTER, {subject}, {place}) : {status}");
        }
        let leave = self.leave(&status);
        self.line(format!("    {leave}"));
    }

    /// The address is worked out as an integer, since it may lie outside the buffer.
    fn prefetch(&mut self, buffer: BufferId, offset: &Expr, for_write: bool) {
        let (pointer, offset) = (self.pointer(buffer), self.within(offset, Binds::Prefix));
        let address = format!("(uintptr_t){pointer} + (uintptr_t){offset} * sizeof *{pointer}");
        self.line(format!("__builtin_prefetch((const void *)({address}), {});", u8::from(for_write)));
    }

    fn print(&mut self, to_stderr: bool, format: &str, values: &[Expr]) {
        self.prelude.includes.insert("stdio.h");
        let values: String = values.iter().map(|value| format!(", {}", self.expr(value).0)).collect();
        let format = string_literal(format);
        self.line(format!("fprintf({}, {format}{values});", if to_stderr { "stderr" } else { "stdout" }));
    }
}
