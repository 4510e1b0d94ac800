//! What stands before a file's functions: support code, and the types and helpers that it uses.

use std::collections::{BTreeSet, HashSet};

use crate::ir::{Scalar, Type};

/// The line that parts the support code, which is the same in every file, from the rest.
pub const OWN_CODE: &str = "/* The kernel, and the types and helpers that it uses. */\n";

#[derive(Default)]
pub struct Prelude {
    pub includes: BTreeSet<&'static str>,
    pub has_heap: bool,
    pub has_threads: bool,
    pub has_recursion: bool,
    defined: HashSet<String>,
    types: String,
    declarations: String,
}

pub fn scalar_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "int8_t",
        Scalar::U8 => "uint8_t",
        Scalar::I16 => "int16_t",
        Scalar::U16 => "uint16_t",
        Scalar::I32 => "int32_t",
        Scalar::U32 => "uint32_t",
        Scalar::I64 | Scalar::Index => "int64_t",
        Scalar::U64 => "uint64_t",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        Scalar::Pointer => "void *",
    }
}

/// The type as part of a helper's name: `f32` or `f32x8`.
pub fn tag(ty: Type) -> String {
    match (ty.scalar, ty.lanes) {
        (scalar, 1) => scalar.name().to_owned(),
        (Scalar::Bool, lanes) => format!("u8x{lanes}"),
        (scalar, lanes) => format!("{}x{lanes}", scalar.name()),
    }
}

impl Prelude {
    /// The C name of a type.
    pub fn ty(&mut self, ty: Type) -> String {
        if !ty.is_vector() {
            return scalar_name(ty.scalar).to_owned();
        }
        let name = tag(ty);
        if self.defined.insert(name.clone()) {
            let lane = scalar_name(if ty.scalar == Scalar::Bool { Scalar::U8 } else { ty.scalar });
            self.types += &format!("typedef {lane} {name} __attribute__((vector_size({})));\n", ty.bytes());
        }
        name
    }

    /// The type through which `ty` is read or written at any address.
    pub fn unaligned(&mut self, ty: Type) -> String {
        let (plain, name) = (self.ty(ty), format!("{}_unaligned", tag(ty)));
        let name = if ty.is_vector() { name } else { format!("lc_{name}") };
        if self.defined.insert(name.clone()) {
            self.types += &format!("typedef {plain} {name} __attribute__((aligned(1), may_alias));\n");
        }
        name
    }

    pub fn has(&self, name: &str) -> bool {
        self.defined.contains(name)
    }

    /// Adds the declaration or definition of `name`, unless it is there already.
    pub fn declare(&mut self, name: &str, text: &str) {
        if self.defined.insert(name.to_owned()) {
            self.declarations += text;
            self.declarations.push('\n');
        }
    }

    /// The types and helpers alone.
    pub fn own_text(&self) -> String {
        let gap = if self.types.is_empty() || self.declarations.is_empty() { "" } else { "\n" };
        format!("{}{gap}{}", self.types, self.declarations)
    }

    pub fn text(&self) -> String {
        let includes: String = self.includes.iter().map(|header| format!("#include <{header}>\n")).collect();
        let parts = [
            includes + include_str!("support.h"),
            if self.has_heap { include_str!("heap.h") } else { "" }.to_owned(),
            if self.has_threads { include_str!("parallel.h") } else { "" }.to_owned(),
            if self.has_recursion { include_str!("stack.h") } else { "" }.to_owned(),
            OWN_CODE.to_owned(),
            self.own_text(),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}
