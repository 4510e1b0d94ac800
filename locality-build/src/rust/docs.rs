//! The rustdoc of generated functions.

use locality_core::interface::{Entry, NO_FORMULA};
use locality_core::request::{Kernel, Libm, Math, Strategy, Variant};
use proc_macro2::TokenStream;
use quote::quote;

use super::prose::markdown;

/// What stands before the rest: `doc:`, or the comment above the C function.
pub fn opening(text: &str) -> TokenStream {
    attributes(&(markdown(text) + "\n\n"))
}

/// For the safe original or a variant.
pub fn function(kernel: &Kernel, entry: &Entry) -> TokenStream {
    let function = &kernel.function.value;
    let mut text = match kernel.variants.iter().find(|variant| variant.name.value == entry.name) {
        Some(variant) => format!("A variant of the C function `{function}`.\n\n{}", meaning(variant)),
        None if kernel.handle.is_some() => format!("The C function `{function}`, on this handle's state."),
        None => format!("The C function `{function}`, as written."),
    };
    if !entry.lengths.is_empty() {
        text += "\n\n# Lengths\n\n| slice | needs at least |\n|---|---|";
        for (slice, length) in &entry.lengths {
            let length = if length == NO_FORMULA { length.clone() } else { code(length) };
            text += &format!("\n| {} | {length} |", code(slice));
        }
    }
    text += "\n\n# Errors\n\n";
    text += match kernel.is_unsafe {
        true => "Do not rely on one: where the C cannot be made safe, it runs with no checks.",
        false => {
            "If a slice is too short, or the kernel would do what C leaves undefined. Where the lengths\n\
                  follow from the scalar arguments, they are checked before anything is written."
        }
    };
    attributes(&with_safety(text, kernel))
}

/// For the type of a handle.
pub fn handle(kernel: &Kernel) -> TokenStream {
    let functions = kernel.handle.iter().flat_map(|handle| &handle.functions);
    let names =
        std::collections::BTreeSet::from_iter(functions.map(|function| code(&function.function.value)));
    let opening = kernel.handle.as_ref().and_then(|handle| handle.doc.as_deref()).map(opening);
    let rest = attributes(&format!(
        "The state of the C functions {}.\n\nIt owns what they allocate, and its own copy of each global that they change.",
        Vec::from_iter(names).join(", ")
    ));
    quote!(#opening #rest)
}

/// For the function in `arrays`.
pub fn with_arrays(kernel: &Kernel, variant: &str) -> TokenStream {
    let text = format!(
        "The variant `{variant}`, with its strides and pitches read from array views.\n\n# Errors\n\n\
         As for the variant, and if a view has too few rows or columns, or a negative stride."
    );
    attributes(&with_safety(text, kernel))
}

fn with_safety(mut text: String, kernel: &Kernel) -> String {
    if kernel.is_unsafe {
        text += "\n\n# Safety\n\nThe kernel is marked `unsafe: true`. The arguments must be valid for its C,\n\
                 and each slice must hold all that the C touches.";
    }
    text
}

fn meaning(variant: &Variant) -> String {
    let mut text = String::new();
    for transform in &variant.transforms {
        let buffers: Vec<_> = transform.value.buffers.iter().map(|buffer| code(&buffer.value)).collect();
        text += &format!("- `{}` on {}\n", transform.value.kind.name(), buffers.join(", "));
    }
    for buffer in &variant.temporary {
        text += &format!("- {} is a work array of its own, which starts as zeros\n", code(&buffer.value));
    }
    for (parameter, value) in &variant.fixed {
        text += &format!("- {} is fixed at {}\n", code(&parameter.value), code(&value.value));
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text += match variant.math {
        Math::Exact if variant.transforms.is_empty() => "It gives the same bits as the original.",
        Math::Exact => "It gives the same bits as copying, calling the original and copying back.",
        Math::Fast => "It may reassociate and fuse floating-point operations.",
    };
    if variant.libm == Some(Libm::Builtin) && variant.math == Math::Exact {
        text += " The exception is `exp`, `sin` and the like, which are within 2 ULP and the same on every target.";
    }
    if variant.strategy.value == Strategy::Fuse {
        text += " It adds no allocation or lock.";
    }
    if variant.keeps_scratch {
        text += " Its working memory is kept in the [`Scratch`], for the next call.";
    }
    text
}

/// For the item in `sys`.
pub fn raw(kernel: &Kernel, features: &[String]) -> TokenStream {
    let function = &kernel.function.value;
    let mut text = format!("The untouched C function `{function}`.\n\n# Safety\n\nNothing is checked.");
    if !features.is_empty() {
        text += &format!(" The CPU must have `{}`.", features.join("`, `"));
    }
    attributes(&text)
}

/// The user's text as a code span, which nothing in it can end.
fn code(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    format!("`{}`", words.join(" ").replace('`', "'").replace('|', "\\|"))
}

fn attributes(text: &str) -> TokenStream {
    let lines = text.lines().map(|line| format!(" {line}").trim_end().to_owned());
    quote!(#(#[doc = #lines])*)
}
