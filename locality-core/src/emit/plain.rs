//! Ordinary C functions: the kernel's own signature, and no context, lengths or status.
//!
//! Expressions and most statements are written as in any other file. This has those that differ.

use super::function::{Frame, call_like};
use super::names::Named;
use super::prelude::scalar_name;
use super::uses::{Declarations, Uses};
use super::{Emitter, Symbols};
use crate::interface::{CType, Param, ParamKind};
use crate::ir::{
    Argument, BinaryOp, Binding, BufferId, BufferKind, Expr, ExprKind, FunctionId, Label, Program, Scalar,
    Stmt, StmtKind, VarId, assigned_vars, walk_exprs,
};
use crate::machine::Isa;

/// Standard C for what other files spell in the compilers' own way, and the header that has it.
const STANDARD: [(&str, &str, &str); 7] = [
    ("LC_INLINE", "static inline", "stdint.h"),
    ("LC_EXTREME", "static inline", "stdint.h"),
    ("__builtin_fabs", "fabs", "math.h"),
    ("__builtin_sqrt", "sqrt", "math.h"),
    ("__builtin_rint", "rint", "math.h"),
    ("__builtin_inff()", "INFINITY", "math.h"),
    ("__builtin_inf()", "HUGE_VAL", "math.h"),
];

/// C that defines the function `name`. `own` has the source's declaration of each of the kernel's
/// own parameters, or an empty string where that is not known.
pub fn emit_plain(program: &Program, name: &str, own: &[String]) -> String {
    // What stands at file scope is named after the function, so that a file can hold several.
    let mut program = program.clone();
    let tables = program.buffers.iter_mut().filter(|buffer| matches!(buffer.kind, BufferKind::Table(_)));
    let functions = program.functions.iter_mut().map(|function| &mut function.name);
    tables.map(|table| &mut table.name).chain(functions).for_each(|it| *it = format!("{name}_{it}"));

    let symbols = Symbols { own: name, general: name, original: name };
    let mut emitter = Emitter { is_plain: true, ..Emitter::new(&program, &symbols, Isa::Portable) };
    let ids = (1..program.functions.len() as u32).map(FunctionId);
    let heads: Vec<_> = ids.map(|id| (id, emitter.plain_head(id))).collect();
    let mut parts = vec![heads.iter().map(|(_, head)| format!("{head};\n")).collect()];
    for (id, head) in heads {
        let params = [program[id].params.clone(), emitter.shared.bindings()].concat();
        parts.push(format!("{head}\n{}", emitter.plain_body(id, &params, Vec::new())));
    }
    parts.push(emitter.plain_entry(name, own));
    parts.insert(0, emitter.prelude.own_text());
    parts.retain(|part| !part.is_empty());

    let mut text = parts.join("\n").replace("lc_", &format!("{name}_"));
    let includes = &mut emitter.prelude.includes;
    includes.extend(["stdbool.h", "stddef.h", "stdint.h"]);
    for (special, standard, header) in STANDARD {
        includes.extend(text.contains(special).then_some(header));
        text = text.replace(special, standard);
    }
    let includes: String = includes.iter().map(|header| format!("#include <{header}>\n")).collect();
    format!("{includes}\n{text}")
}

/// As people spell it in a signature.
fn declared_type(ty: &CType) -> String {
    match ty {
        CType::Scalar(Scalar::I32) => "int".to_owned(),
        CType::Scalar(Scalar::U32) => "unsigned".to_owned(),
        CType::Scalar(scalar) => scalar_name(*scalar).to_owned(),
        CType::Usize(_) => "size_t".to_owned(),
        CType::Isize(_) => "ptrdiff_t".to_owned(),
        CType::Complex(part) => format!("{} _Complex", scalar_name(*part)),
        CType::Vector(ty) => {
            let suffix = [(Scalar::F32, ""), (Scalar::F64, "d")].into_iter().find(|(it, _)| *it == ty.scalar);
            format!("__m{}{}", ty.bytes() * 8, suffix.map_or("i", |(_, suffix)| suffix))
        }
        CType::Record(record) => record.name.clone(),
    }
}

fn is_number(ty: &CType) -> bool {
    matches!(ty, CType::Scalar(_) | CType::Usize(_) | CType::Isize(_))
}

fn reads(block: &[Stmt], var: VarId) -> usize {
    let mut count = 0;
    walk_exprs(block, &mut |expr| count += usize::from(expr.as_var() == Some(var)));
    count
}

impl Emitter<'_> {
    fn plain_entry(&mut self, name: &str, own: &[String]) -> String {
        let (program, mut top) = (self.program, Vec::new());
        let params = program.params.iter().enumerate();
        let mut declared: Vec<String> = params
            .map(|(at, (param, binding))| self.plain_parameter(param, *binding, own.get(at), &mut top))
            .collect();
        declared.extend(declared.is_empty().then(|| "void".to_owned()));
        let result = program.result.as_ref().map_or("void".to_owned(), declared_type);
        let bindings: Vec<Binding> = program.params.iter().map(|(_, binding)| *binding).collect();
        let head = call_like(&format!("{result} {name}"), &declared, "");
        format!("{head}\n{}", self.plain_body(FunctionId::ENTRY, &bindings, top))
    }

    /// The body sees an aggregate as its scalars, through a pointer that is added to `top`.
    fn plain_parameter(
        &mut self,
        param: &Param,
        binding: Binding,
        source: Option<&String>,
        top: &mut Vec<String>,
    ) -> String {
        let (name, is_scalar) = match (binding, &param.kind) {
            (Binding::Var(var), _) => (self.var(var), true),
            (Binding::Buffer(buffer), kind) => {
                (self.pointer(buffer), matches!(kind, ParamKind::Slice { element, .. } if is_number(element)))
            }
        };
        // The body takes an array of rows as flat, and `void *` as what it is used as.
        let is_fit = |source: &&String| source.ends_with(&name) && !source.contains("void");
        if let Some(source) = source.filter(is_fit).filter(|_| is_scalar && name == param.name) {
            return source.clone();
        }
        let constant = |is_const: bool| if is_const { "const " } else { "" };
        let (ty, buffer) = match (&param.kind, binding) {
            (ParamKind::Value(ty), Binding::Var(var)) => {
                return format!("{}{} {}", constant(source.is_none()), declared_type(ty), self.var(var));
            }
            (ParamKind::Permutation, Binding::Buffer(table)) => {
                return format!("const int *{}", self.pointer(table));
            }
            (ParamKind::Value(ty) | ParamKind::Slice { element: ty, .. }, Binding::Buffer(buffer)) => {
                (ty, buffer)
            }
            _ => unreachable!("only an unsafe kernel takes a raw pointer"),
        };
        let (pointer, spelt) = (self.pointer(buffer), declared_type(ty));
        let is_const = !self.written.contains(&buffer);
        let is_slice = matches!(param.kind, ParamKind::Slice { .. });
        if is_slice && is_number(ty) {
            return format!("{}{spelt} *{pointer}", constant(is_const));
        }
        let (whole, scalars) = (self.names.fresh(&format!("{pointer}_whole")), self.pointer_type(buffer));
        top.push(format!("{scalars}{pointer} = ({scalars}){}{whole};", if is_slice { "" } else { "&" }));
        format!("{}{spelt} {}{whole}", constant(is_const && is_slice), if is_slice { "*" } else { "" })
    }

    fn plain_declaration(&mut self, binding: Binding) -> String {
        match binding {
            Binding::Var(var) => format!("{} {}", self.prelude.ty(self.program[var].ty), self.var(var)),
            Binding::Buffer(buffer) => {
                let is_permutation =
                    |(param, own): &(Param, Binding)| *own == binding && param.kind == ParamKind::Permutation;
                let is_permutation = self.program.params.iter().any(is_permutation);
                let ty = if is_permutation { "const int *".to_owned() } else { self.pointer_type(buffer) };
                format!("{ty}{}", self.pointer(buffer))
            }
        }
    }

    /// A function that recurses takes what it shares with the entry as parameters. It returns one
    /// result, and gives several through pointers.
    fn plain_head(&mut self, id: FunctionId) -> String {
        let function = &self.program[id];
        let bindings = [function.params.clone(), self.shared.bindings()].concat();
        let mut declared: Vec<String> = bindings.into_iter().map(|it| self.plain_declaration(it)).collect();
        for (at, ty) in function.results.iter().enumerate().filter(|_| function.results.len() > 1) {
            declared.push(format!("{} *lc_result{at}", self.prelude.ty(*ty)));
        }
        let result = self.plain_result(id);
        let name = self.names.get(self.program, Named::Function(id));
        call_like(&format!("static {result} {name}"), &declared, "")
    }

    fn plain_result(&mut self, id: FunctionId) -> String {
        if let [ty] = self.program[id].results[..] { self.prelude.ty(ty) } else { "void".to_owned() }
    }

    fn plain_body(&mut self, id: FunctionId, params: &[Binding], mut top: Vec<String>) -> String {
        let mut body = self.program[id].body.as_slice();
        if let [rest @ .., Stmt { kind: StmtKind::Return(values), .. }] = body
            && values.is_empty()
        {
            body = rest;
        }
        for buffer in Uses::of(self.program, body).buffers {
            if !params.contains(&Binding::Buffer(buffer))
                && matches!(self.program[buffer].kind, BufferKind::Heap | BufferKind::Alias(_))
            {
                top.push(format!("{} = NULL;", self.plain_declaration(Binding::Buffer(buffer))));
            }
        }
        let declarations = Declarations::new(self.program, body, params, &self.shared);
        let outcome = (id != FunctionId::ENTRY).then(|| self.plain_result(id));
        self.frame = Frame { declarations, outcome, depth: 1, top, ..Frame::default() };
        self.block(body);
        let top: String = self.frame.top.iter().map(|line| format!("    {line}\n")).collect();
        format!("{{\n{top}{}}}\n", self.frame.text)
    }

    /// Writes `stmt` if it is one that differs. Its end is the end of the block labelled `ends`.
    pub(super) fn plain_stmt(&mut self, stmt: &Stmt, ends: Option<Label>) -> bool {
        match &stmt.kind {
            StmtKind::Loop(body) => return self.plain_loop(stmt, body, ends),
            StmtKind::Labelled(label, body) if has_variable_array(self.program, body) => {
                // C forbids a jump into the scope of such an array.
                self.open("");
                let outer = self.frame.labels.insert(*label, None);
                self.block(body);
                self.close();
                if let Some(Some(name)) = self.frame.labels.insert(*label, outer.flatten()) {
                    self.line(format!("{name}:;"));
                }
            }
            StmtKind::Return(values) => self.plain_return(values),
            StmtKind::Call { function, arguments, results } => self.plain_call(*function, arguments, results),
            StmtKind::Check(condition, _) => {
                let fails = self.loose(&!condition.clone());
                self.library_line(
                    "stdlib.h",
                    if fails == "true" { "abort();".to_owned() } else { format!("if ({fails}) abort();") },
                );
            }
            StmtKind::Allocate { buffer, length, zeroed } => self.plain_allocation(*buffer, length, *zeroed),
            StmtKind::Free(buffer) => {
                let pointer = self.pointer(*buffer);
                self.library_line("stdlib.h", format!("free({pointer});"));
            }
            StmtKind::Bind { alias, target } => {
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
        let Some((Stmt { kind: StmtKind::If { condition, then, otherwise }, .. }, body)) = body.split_first()
        else {
            return false;
        };
        if !matches!((&then[..], &otherwise[..]), ([exit], []) if Some(&exit.kind) == ends.map(StmtKind::Exit).as_ref())
        {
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
                texts
                    .iter()
                    .enumerate()
                    .for_each(|(at, text)| self.line(format!("*lc_result{at} = {text};")));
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
