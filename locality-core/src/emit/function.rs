//! C functions: the exported entry, those that recurse, and the bodies of parallel loops.

use std::collections::{BTreeMap, BTreeSet};

use super::Emitter;
use super::names::Named;
use super::prelude::scalar_name;
use super::uses::{Declarations, Uses};
use crate::interface::{CType, FaultKind, ParamKind};
use crate::ir::{
    Argument, Binding, BufferId, BufferKind, Expr, For, FunctionId, Label, Loc, LoopMode, Scalar, Stmt,
    StmtKind, VarId,
};

/// How much stack recursion may take before the call fails.
pub const RECURSION_STACK_BYTES: u32 = 512 << 10;

/// The length of a raw pointer's buffer, which has none.
const ENDLESS: &str = "(INT64_C(1) << 62) - 1";

/// One C variable: its type and its name.
pub type Field = (String, String);

/// What the caller of a C function must do for it.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub heap: bool,
    pub fence: bool,
}

/// The C function being written.
#[derive(Default)]
pub struct Frame {
    pub text: String,
    pub depth: usize,
    /// Declarations that go at its top.
    pub top: Vec<String>,
    pub declarations: Declarations,
    pub is_recursive: bool,
    pub needs: Needs,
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

fn declarator((ty, name): &Field) -> String {
    if ty.ends_with('*') { format!("{ty}{name}") } else { format!("{ty} {name}") }
}

/// `head(items)`, with one item a line where they do not fit on one.
fn call_like(head: &str, items: &[String], indent: &str) -> String {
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

    fn all_fields(&mut self, bindings: &[Binding]) -> Vec<Field> {
        bindings.iter().flat_map(|binding| self.fields(*binding)).collect()
    }

    /// Parameter declarations, with `restrict` on each pointer that no alias can reach.
    fn parameters(&mut self, bindings: &[Binding]) -> Vec<String> {
        let mut parameters = Vec::new();
        for &binding in bindings {
            let mut fields = self.fields(binding);
            if let Binding::Buffer(buffer) = binding {
                let is_reached = |other: &Binding| matches!(other, Binding::Buffer(other) if *other != buffer && self.program.may_alias(buffer, *other));
                if !matches!(self.program[buffer].kind, BufferKind::Alias(_))
                    && !bindings.iter().any(is_reached)
                {
                    fields[0].0 += "restrict";
                }
            }
            parameters.extend(fields.iter().map(declarator));
        }
        parameters
    }

    /// The braces of a function that has `params` at hand, and what it needs.
    fn body(
        &mut self,
        body: &[Stmt],
        params: &[Binding],
        is_recursive: bool,
        start: impl FnOnce(&mut Self),
    ) -> (String, Needs) {
        let declarations = Declarations::new(self.program, body, params, &self.shared);
        let frame = Frame { declarations, is_recursive, depth: 1, ..Frame::default() };
        let outer = std::mem::replace(&mut self.frame, frame);
        self.declare_buffers(body, params);
        start(self);
        self.block(body);
        if !matches!(body.last().map(|stmt| &stmt.kind), Some(StmtKind::Return(_) | StmtKind::CallOriginal)) {
            self.return_values(&[]);
        }
        let frame = std::mem::replace(&mut self.frame, outer);
        let top: String = frame.top.iter().map(|line| format!("    {line}\n")).collect();
        (format!("{{\n{top}{}}}\n", frame.text), frame.needs)
    }

    fn finished(&mut self, call: String, needs: Needs) -> String {
        if needs.fence { self.x86_fenced(&call) } else { call }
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
        let (text, needs) = self.body(&body, &bindings, false, |_| {});
        if needs.heap {
            parameters.push("lc_heap *heap".to_owned());
            arguments.push("&heap".to_owned());
        }
        let head = call_like("LC_INLINE int lc_kernel", &parameters, "");
        let call = self.finished(call_like("lc_kernel", &arguments, "    "), needs);
        let run = match needs.heap {
            true => format!("lc_heap heap = {{0}};\n    return lc_finish(&heap, {call});"),
            false => format!("return {call};"),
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
            let word = next();
            match *binding {
                Binding::Var(var) => values.push(match self.program[var].ty {
                    ty if ty.is_vector() => format!("*({} *){word}.p", self.prelude.unaligned(ty)),
                    ty => match ty.scalar {
                        Scalar::F32 => format!("{word}.f"),
                        Scalar::F64 => format!("{word}.d"),
                        Scalar::Pointer => format!("{word}.p"),
                        scalar => format!("({}){word}.i", scalar_name(scalar)),
                    },
                }),
                Binding::Buffer(buffer) => {
                    let group = self.program[buffer].group;
                    let scaled = if group == 1 { String::new() } else { format!(" * {group}") };
                    let end = match param.kind {
                        ParamKind::Value(_) => group.to_string(),
                        ParamKind::Raw { .. } => ENDLESS.to_owned(),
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
        let mut offset = 0;
        for (position, value) in values.iter().enumerate() {
            let text = self.loose(value);
            if self.frame.is_recursive {
                self.line(format!("*lc_result{position} = {text};"));
                continue;
            }
            if let Some(CType::Record(record)) = &self.program.result {
                offset = record.scalars.get(position).map_or(offset, |(at, _)| *at);
            }
            let ty = self.prelude.unaligned(value.ty());
            let address = if offset == 0 { "result".to_owned() } else { format!("(result + {offset})") };
            self.line(format!("*({ty} *){address} = {text};"));
            offset += value.ty().bytes();
        }
        if self.frame.is_recursive {
            self.release_locals();
        }
        self.line("return 0;");
    }

    /// Passes the call on to another exported function.
    pub fn hand_over(&mut self, symbol: &str) -> String {
        self.prelude.declare(symbol, &format!("int {symbol}(lc_context *context, const lc_word *words);"));
        format!("return {symbol}(context, words);")
    }

    fn struct_of(&mut self, name: &str, fields: &[Field]) {
        let members: String = fields.iter().map(|field| format!("    {};\n", declarator(field))).collect();
        self.definitions.push(format!("typedef struct {{\n{members}}} {name};\n"));
    }

    fn recursive_head(&mut self, id: FunctionId) -> String {
        let function = &self.program[id];
        let mut parameters = vec!["const lc_shared *shared".to_owned()];
        parameters.extend(self.parameters(&function.params));
        for (position, ty) in function.results.iter().enumerate() {
            parameters.push(format!("{} *lc_result{position}", self.prelude.ty(*ty)));
        }
        call_like(
            &format!("static int {}", self.names.get(self.program, Named::Function(id))),
            &parameters,
            "",
        )
    }

    pub fn recursive_functions(&mut self) {
        let ids: Vec<FunctionId> = (1..self.program.functions.len() as u32).map(FunctionId).collect();
        if ids.is_empty() {
            return;
        }
        self.prelude.has_heap = true;
        let own = [("lc_context *", "context"), ("lc_heap *", "heap"), ("uintptr_t", "lc_stack_limit")];
        let mut fields = own.map(|(ty, name)| (ty.to_owned(), name.to_owned())).to_vec();
        fields.extend(self.all_fields(&self.shared.bindings()));
        self.struct_of("lc_shared", &fields);
        let prototypes = ids.iter().map(|id| self.recursive_head(*id) + ";\n").collect();
        self.definitions.push(prototypes);
        for id in ids {
            let function = &self.program[id];
            let outside = Uses::outside(self.program, &function.body, &function.params).bindings();
            let copied = self.all_fields(&outside);
            let mut at_hand = [function.params.clone(), outside].concat();
            at_hand.extend(self.shared.vars.iter().copied().map(Binding::Var));
            let (text, _) = self.body(&function.body, &at_hand, true, |this| {
                this.frame.top.extend(copied.iter().map(|f| format!("{} = shared->{};", declarator(f), f.1)));
                let loc = function.body.first().map_or(Loc::NONE, |stmt| stmt.loc);
                let is_deep = "(uintptr_t)__builtin_frame_address(0) < shared->lc_stack_limit";
                this.fail_if(is_deep, FaultKind::Stack, &function.name, loc);
                this.forget_freed();
            });
            let head = self.recursive_head(id);
            self.definitions.push(format!("{head} {text}"));
        }
    }

    /// The error record, as the current function reaches it.
    pub fn context(&self) -> &'static str {
        if self.frame.is_recursive { "shared->context" } else { "context" }
    }

    pub fn heap(&mut self) -> &'static str {
        (self.frame.needs.heap, self.prelude.has_heap) = (true, true);
        if self.frame.is_recursive { "shared->heap" } else { "heap" }
    }

    pub fn call(&mut self, function: FunctionId, arguments: &[Argument], results: &[VarId]) {
        let mut values = vec![if self.frame.is_recursive { "shared" } else { "&shared" }.to_owned()];
        for (argument, param) in arguments.iter().zip(&self.program[function].params) {
            match (argument, param) {
                (Argument::Buffer(target), Binding::Buffer(alias)) => {
                    values.extend(self.bound_fields(*alias, *target));
                }
                (Argument::Value(value), _) => values.push(self.loose(value)),
                (Argument::Buffer(_), Binding::Var(_)) => unreachable!("a buffer is passed for a value"),
            }
        }
        // Results go through temporaries, so that their variables can stay in registers.
        let temporaries: Vec<String> =
            (0..self.program[function].results.len()).map(|at| format!("lc_got{at}")).collect();
        values.extend(temporaries.iter().map(|name| format!("&{name}")));
        self.open("");
        if !self.frame.is_recursive {
            let limit = format!("(uintptr_t)__builtin_frame_address(0) - {RECURSION_STACK_BYTES}");
            let mut members = vec!["context".to_owned(), self.heap().to_owned(), limit];
            members.extend(self.all_fields(&self.shared.bindings()).into_iter().map(|(_, name)| name));
            self.line(format!("const lc_shared shared = {{{}}};", members.join(", ")));
        }
        for (name, ty) in temporaries.iter().zip(&self.program[function].results) {
            let ty = self.prelude.ty(*ty);
            self.line(format!("{ty} {name};"));
        }
        let name = self.names.get(self.program, Named::Function(function));
        self.pass_on_failure(&format!("{name}({})", values.join(", ")));
        for (var, temporary) in results.iter().zip(temporaries) {
            let var = self.var(*var);
            self.line(format!("{var} = {temporary};"));
        }
        self.close();
        self.forget_freed();
    }

    fn pass_on_failure(&mut self, call: &str) {
        self.line(format!("int status = {call};"));
        self.line("if (LC_UNLIKELY(status)) return status;");
    }

    /// Moves a loop into a function that runs a range of its iterations, and has threads call that.
    pub fn parallel_loop(&mut self, counted: &For, loc: Loc) {
        (self.prelude.has_heap, self.prelude.has_threads) = (true, true);
        let name = self.names.fresh(&format!("loop_{}", self.program[counted.var].name));
        let outside = Uses::outside(self.program, &counted.body, &[Binding::Var(counted.var)]).bindings();
        let fields = self.all_fields(&outside);
        let members: Vec<String> = fields.iter().map(|(_, name)| name.clone()).collect();

        let [start, end] = ["lc_first", "lc_last"].map(|name| Self::verbatim(name, Scalar::Index.into()));
        let range = [For { start, end, mode: LoopMode::Plain, ..counted.clone() }.at(loc)];
        let (text, needs) = self.body(&range, &outside, false, |_| {});
        let common = ["lc_context *context", "lc_heap *heap", "int64_t lc_first", "int64_t lc_last"];
        let parameters = [common.map(str::to_owned).to_vec(), self.parameters(&outside)].concat();
        let head = call_like(&format!("LC_INLINE int lc_{name}"), &parameters, "");
        self.definitions.push(format!("{head} {text}"));

        self.struct_of(&format!("lc_{name}_shared"), &fields);
        let arguments = ["context", "heap", "first", "last"].map(str::to_owned).into_iter();
        let arguments: Vec<String> =
            arguments.chain(members.iter().map(|name| format!("shared->{name}"))).collect();
        let call = self.finished(call_like(&format!("lc_{name}"), &arguments, "    "), needs);
        self.definitions.push(format!(
            "static int lc_{name}_part(lc_context *context, lc_heap *heap, const void *data, int64_t first, int64_t last) {{\n    \
             const lc_{name}_shared *shared = data;\n    return {call};\n}}\n"
        ));

        let (start, end, context) = (self.loose(&counted.start), self.loose(&counted.end), self.context());
        self.open("");
        self.line(format!("const lc_{name}_shared lc_data = {{{}}};", members.join(", ")));
        let step = counted.step;
        self.pass_on_failure(&format!(
            "lc_parallel({context}, lc_{name}_part, &lc_data, {start}, {end}, {step})"
        ));
        self.close();
    }
}
