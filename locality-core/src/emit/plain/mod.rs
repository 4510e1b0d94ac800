//! Ordinary C functions: the kernel's own signature, and no context, lengths or status.

mod stmt;
mod tidy;

use super::declarations::Declarations;
use super::function::{Frame, call_like};
use super::names::Named;
use super::prelude::scalar_name;
use super::uses::Uses;
use super::{Emitter, Symbols};
use crate::ir::{Binding, BufferKind, FunctionId, Program, Scalar, Stmt, StmtKind};
use crate::ir::{CType, Param, ParamKind};
use crate::target::Isa;

/// Standard C for what other files spell in the compilers' own way, and the header that has it.
const STANDARD: [(&str, &str, &str); 8] = [
    ("LC_UNLIKELY", "", "stdint.h"),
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
pub fn emit_plain(mut program: Program, name: &str, own: &[String]) -> String {
    tidy::tidy(&mut program);
    // What stands at file scope is named after the function, so that a file can hold several.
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

    let mut text = with_prefix(&parts.join("\n"), name);
    let includes = &mut emitter.prelude.includes;
    includes.extend(["stdbool.h", "stddef.h", "stdint.h"]);
    for (special, standard, header) in STANDARD {
        includes.extend(text.contains(special).then_some(header));
        text = text.replace(special, standard);
    }
    let includes: String = includes.iter().map(|header| format!("#include <{header}>\n")).collect();
    format!("{includes}\n{text}")
}

/// `text` with each helper, whose name starts with `lc_`, named after the function instead.
fn with_prefix(text: &str, function: &str) -> String {
    let words = text.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let renamed = |word: &str| match word.strip_prefix("lc_") {
        Some(rest) if !word.starts_with(function) => format!("{function}_{rest}"),
        _ => word.to_owned(),
    };
    words.map(renamed).collect()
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
        self.frame.braces()
    }
}
