//! C functions that share state between calls.

use super::{Loops, Text, Variant};

/// One entry of `handles:`. Each of its functions is also a [`Kernel`](super::Kernel), which names it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handle {
    /// Of the type in Rust.
    pub name: Text,
    /// The start of its rustdoc.
    pub doc: Option<String>,
    /// The constructors come first.
    pub functions: Vec<HandleFunction>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HandleFunction {
    /// That of its kernel, as [`Handle::qualified`] gives it.
    pub name: Text,
    /// The name in C.
    pub function: Text,
    pub duty: Duty,
    /// Pointer parameters that may be NULL.
    pub optional: Vec<Text>,
    /// Those that always are, and so leave the signature.
    pub null: Vec<Text>,
    /// The rest of its `fixed:`, which holds for its variants too.
    pub fixed: Vec<(Text, Text)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    New,
    Method,
    Drop,
}

impl Handle {
    /// The name of a method or its variant among all the functions of a manifest.
    pub fn qualified(&self, method: &Text) -> Text {
        Text { value: format!("{}_{}", self.name.value, method.value), location: method.location.clone() }
    }

    /// The reverse of [`Handle::qualified`].
    pub fn method<'a>(&self, qualified: &'a str) -> &'a str {
        &qualified[self.name.value.len() + 1..]
    }

    /// Which of its functions this kernel is.
    pub fn position(&self, kernel: &Text) -> usize {
        let position = self.functions.iter().position(|function| function.name.value == kernel.value);
        position.expect("a kernel is among the functions of its handle")
    }
}

impl super::Kernel {
    /// The function that has its own name: the kernel as written, or a method at full speed.
    pub fn first_variant(&self) -> Variant {
        let as_written = Variant::as_written(self.name.clone());
        let Some(handle) = &self.handle else { return as_written };
        let HandleFunction { duty, fixed, .. } = &handle.functions[handle.position(&self.name)];
        let loops = if *duty == Duty::Method { Loops::Auto } else { Loops::None };
        Variant { fixed: fixed.clone(), loops, ..as_written }
    }
    /// What it is to its handle, if it has one.
    pub fn duty(&self) -> Option<Duty> {
        self.handle.as_ref().map(|handle| handle.functions[handle.position(&self.name)].duty)
    }
}
