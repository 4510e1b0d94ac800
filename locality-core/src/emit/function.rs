//! What all C functions have in common, and the exported entry.

use crate::ir::Param;
use std::collections::{BTreeMap, BTreeSet};

use super::Emitter;
use super::declarations::Declarations;
use super::prelude::scalar_name;
use crate::ir::{Binding, BufferId, BufferKind, Expr, FunctionId, Label, Scalar, Stmt, StmtKind};
use crate::ir::{CType, ParamKind};

/// One C variable: its type and its name.
pub type Field = (String, String);

/// What the caller of a C function must do for it.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub heap: bool,
    pub fence: bool,
    /// It may return [`HANDED_OVER`].
    pub general: bool,
}

/// The status of a function whose frame must go before the general version runs.
const HANDED_OVER: &str = "LC_HANDED_OVER";

/// Versions call one another, so only frames with arrays of at most this size may pile up.
const MOST_PILED_BYTES: u64 = 8 << 10;

/// The C function being written.
#[derive(Default)]
pub struct Frame {
    pub text: String,
    pub depth: usize,
    /// Declarations that go at its top.
    pub top: Vec<String>,
    pub declarations: Declarations,
    /// The type that it returns, if it recurses.
    pub outcome: Option<String>,
    /// The depth of the block in which it has tested the stack's limit.
    pub stack_tested_at: Option<usize>,
    /// Whether it is a copy that is inlined into a function which tests that limit.
    pub is_copy: bool,
    /// What it does after its last statement, in place of returning.
    pub ending: Option<String>,
    /// The copy that its calls of itself go to.
    pub inner_copy: Option<(FunctionId, String)>,
    pub needs: Needs,
    /// Whether the innermost loop's stores may bypass the caches.
    pub is_streaming: bool,
    pub stack_bytes: u64,
    /// The buffers that it has variables for.
    pub buffers: BTreeSet<BufferId>,
    /// Those of its own `Local` buffers that may be on the heap.
    pub growing: BTreeSet<BufferId>,
    /// The C name of each enclosing label, once a `goto` needs one.
    pub labels: BTreeMap<Label, Option<String>>,
    /// For each enclosing loop, the labels that `break` and `continue` reach.
    pub loops: Vec<(Option<Label>, Option<Label>)>,
}

impl Frame {
    pub fn is_recursive(&self) -> bool {
        self.outcome.is_some()
    }

    /// All that has been written, as a function's body.
    pub fn braces(&self) -> String {
        let top: String = self.top.iter().map(|line| format!("    {line}\n")).collect();
        format!("{{\n{top}{}}}\n", self.text)
    }
}

pub fn declarator((ty, name): &Field) -> String {
    if ty.ends_with('*') { format!("{ty}{name}") } else { format!("{ty} {name}") }
}

/// `head(items)`, with one item a line where they do not fit on one.
pub fn call_like(head: &str, items: &[String], indent: &str) -> String {
    let line = format!("{head}({})", items.join(", "));
    if line.len() <= 110 {
        return line;
    }
    format!("{head}(\n{indent}    {})", items.join(&format!(",\n{indent}    ")))
}

impl Emitter<'_> {
    /// The C variables that carry a parameter.
    fn fields(&mut self, binding: Binding) -> Vec<Field> {
        match binding {
            Binding::Var(var) => vec![(self.prelude.ty(self.program[var].ty), self.var(var))],
            Binding::Buffer(buffer) => self.buffer_fields(buffer),
        }
    }

    pub fn all_fields(&mut self, bindings: &[Binding]) -> Vec<Field> {
        bindings.iter().flat_map(|binding| self.fields(*binding)).collect()
    }

    /// Parameter declarations, with `restrict` on each pointer that no alias can reach.
    pub fn parameters(&mut self, bindings: &[Binding]) -> Vec<String> {
        let mut parameters = Vec::new();
        for &binding in bindings {
            let mut fields = self.fields(binding);
            if let Binding::Buffer(buffer) = binding {
                let mut others =
                    bindings.iter().filter_map(|other| other.buffer()).filter(|it| *it != buffer);
                let is_alias = matches!(self.program[buffer].kind, BufferKind::Alias(_));
                if !is_alias
                    && !self.may_be_in_table(buffer)
                    && !others.any(|other| self.program.may_alias(buffer, other))
                {
                    fields[0].0 += "restrict";
                }
            }
            parameters.extend(fields.iter().map(declarator));
        }
        parameters
    }

    /// The braces of a function that has `params` at hand, and what it needs.
    pub fn body(
        &mut self,
        body: &[Stmt],
        params: &[Binding],
        outcome: Option<String>,
        start: impl FnOnce(&mut Self),
    ) -> (String, Needs) {
        let declarations = Declarations::new(self.program, body, params, &self.shared);
        let frame = Frame { declarations, outcome, depth: 1, ..Frame::default() };
        let outer = std::mem::replace(&mut self.frame, frame);
        self.declare_buffers(body, params);
        start(self);
        self.block(body);
        if let Some(ending) = self.frame.ending.take() {
            self.line(ending);
        } else if !matches!(
            body.last().map(|stmt| &stmt.kind),
            Some(StmtKind::Return(_) | StmtKind::CallOriginal)
        ) {
            self.return_values(&[]);
        }
        let frame = std::mem::replace(&mut self.frame, outer);
        (frame.braces(), frame.needs)
    }

    pub fn finished(&mut self, call: String, needs: Needs) -> String {
        if needs.fence { self.x86_fenced(&call) } else { call }
    }

    /// Gives the entry's parameters first pick of the names.
    pub fn name_parameters(&mut self) {
        self.program.params.iter().for_each(|(_, binding)| _ = self.fields(*binding));
    }

    /// The exported function, which unpacks its words for one that takes `restrict` pointers.
    pub fn entry(&mut self) {
        let program = self.program;
        let body = [program.prologue.as_slice(), program.body()].concat();
        let bindings: Vec<Binding> = program.params.iter().map(|(_, binding)| *binding).collect();
        let mut parameters = vec!["lc_context *context".to_owned(), "const lc_word *words".to_owned()];
        parameters.extend(self.parameters(&bindings));
        let mut arguments = vec!["context".to_owned(), "words".to_owned()];
        arguments.extend(self.unpacked_words());
        if program.result.is_some() {
            parameters.push("char *result".to_owned());
        }
        let (text, needs) = self.body(&body, &bindings, None, |_| {});
        if needs.heap {
            parameters.push("lc_heap *heap".to_owned());
            arguments.push("&heap".to_owned());
        }
        let linkage = if needs.general { "static __attribute__((noinline))" } else { "LC_INLINE" };
        let head = call_like(&format!("{linkage} int lc_kernel"), &parameters, "");
        let call = self.finished(call_like("lc_kernel", &arguments, "    "), needs);
        let (start, call) = match needs.heap {
            true => ("lc_heap heap = lc_start(context);\n    ", format!("lc_finish(&heap, {call})")),
            false => ("", call),
        };
        let general = self.symbols.general;
        let run = match needs.general {
            true => format!(
                "{start}int status = {call};\n    return status == {HANDED_OVER} ? {general}(context, words) : status;"
            ),
            false => format!("{start}return {call};"),
        };
        self.definitions.push(format!("{head} {text}"));
        let own = self.symbols.own;
        self.definitions
            .push(format!("int {own}(lc_context *context, const lc_word *words) {{\n    {run}\n}}\n"));
    }

    /// The value of each of the entry's C parameters, and the result's address.
    fn unpacked_words(&mut self) -> Vec<String> {
        let mut words = (0..).map(|position| format!("words[{position}]"));
        let mut next = || words.next().unwrap_or_default();
        let mut values = Vec::new();
        for (param, binding) in &self.program.params {
            if let Some(slice) = param.measures() {
                let params = self.program.signature().params;
                let before = params.iter().take_while(|other| other.name != slice);
                let first: usize = before.map(Param::words).sum();
                values.push(format!("words[{first}].p ? (int64_t)words[{}].n : 0", first + 1));
                continue;
            }
            let word = next();
            match *binding {
                Binding::Var(var) => values.push(match self.program[var].ty.scalar {
                    Scalar::F32 => format!("{word}.f"),
                    Scalar::F64 => format!("{word}.d"),
                    scalar => format!("({}){word}.i", scalar_name(scalar)),
                }),
                Binding::Buffer(buffer) if self.may_be_in_table(buffer) => {
                    values.extend(self.unpacked_table(buffer, &word));
                }
                Binding::Buffer(buffer) => {
                    let group = self.program[buffer].group;
                    let scaled = if group == 1 { String::new() } else { format!(" * {group}") };
                    let end = match param.kind {
                        ParamKind::Value(_) => group.to_string(),

                        ParamKind::Slice { optional: true, .. } => {
                            format!("{word}.p ? (int64_t){}.n{scaled} : 0", next())
                        }
                        _ => format!("(int64_t){}.n{scaled}", next()),
                    };
                    values.extend([format!("{word}.p"), end]);
                }
            }
        }
        values.extend(self.program.result.as_ref().map(|_| format!("{}.p", next())));
        values
    }

    pub fn return_values(&mut self, values: &[Expr]) {
        if let Some(outcome) = self.frame.outcome.clone() {
            return self.return_outcome(&outcome, values);
        }
        let (mut offset, mut scalars_before) = (0, 0);
        for value in values {
            if let Some(CType::Record(record)) = &self.program.result {
                offset = record.scalars[scalars_before].0;
            }
            let (text, ty) = (self.loose(value), self.prelude.unaligned(value.ty()));
            let address = if offset == 0 { "result".to_owned() } else { format!("(result + {offset})") };
            self.line(format!("*({ty} *){address} = {text};"));
            offset += value.ty().bytes();
            scalars_before += value.ty().lanes as usize;
        }
        self.line("return 0;");
    }

    /// The statement that ends this function with a status that is not 0.
    pub fn leave(&self, status: &str) -> String {
        match &self.frame.outcome {
            Some(outcome) => format!("return ({outcome}){{.status = {status}}};"),
            None => format!("return {status};"),
        }
    }

    /// Passes the call on to another exported function.
    pub fn hand_over(&mut self, symbol: &str) -> String {
        self.prelude.declare(symbol, &format!("int {symbol}(lc_context *context, const lc_word *words);"));
        if symbol == self.symbols.general && self.frame.stack_bytes > MOST_PILED_BYTES {
            self.frame.needs.general = true;
            return format!("return {HANDED_OVER};");
        }
        format!("return {symbol}(context, words);")
    }

    pub fn struct_of(&mut self, name: &str, fields: &[Field]) {
        let members: String = fields.iter().map(|field| format!("    {};\n", declarator(field))).collect();
        self.definitions.push(format!("typedef struct {{\n{members}}} {name};\n"));
    }

    /// The error record, as the current function reaches it.
    pub fn context(&self) -> &'static str {
        if self.frame.is_recursive() { "shared->context" } else { "context" }
    }

    pub fn heap(&mut self) -> &'static str {
        (self.frame.needs.heap, self.prelude.has_heap) = (true, true);
        if self.frame.is_recursive() { "shared->heap" } else { "heap" }
    }
}
