//! The C that exports a kernel's untouched source under private names.

use locality_core::emit::exact_flags;
use locality_core::interface::{CFile, Edit, EditKind, Linkage, Rewritten};
use locality_core::ir::Scalar;
use locality_core::ir::{CType, ParamKind, Signature};
use locality_core::pipeline::original_symbol;
use locality_core::request::{Kernel, Target};

/// With a section for each global, the linker drops the unreached ones and what they refer to.
const FLAGS: [&str; 5] =
    ["-undef", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections", "-flax-vector-conversions"];

/// The rest of a source must not matter, so what C once allowed stays allowed.
const LENIENT: [&str; 5] = [
    "-Wno-implicit-function-declaration",
    "-Wno-implicit-int",
    "-Wno-incompatible-pointer-types",
    "-Wno-int-conversion",
    "-Wno-return-type",
];

/// Gives the name of a global after its renaming, as a string.
const SYMBOL_MACRO: &str = "#define __lc_string(name) #name\n#define __lc_symbol(name) __lc_string(name)\n";

/// The symbol of the untouched original, with its own C signature.
pub fn sys_symbol(kernel: &Kernel, target: &Target) -> String {
    format!("{}{}_sys", target.symbol_prefix, kernel.name.value)
}

/// The sources, with the flags under which they give the same bits as generated code.
pub fn original_files(kernel: &Kernel, rewritten: &Rewritten, target: &Target) -> Vec<CFile> {
    let mut flags = exact_flags();
    // Wrapping slows the compiler's own loops, and `sys` is what variants are measured against.
    flags.retain(|flag| kernel.is_unsafe || flag != "-fwrapv");
    // This settles whether `pow(x, 0.5)` is a square root: always under clang, and never under gcc.
    flags.push(if target.is_clang { "-fno-math-errno" } else { "-fmath-errno" }.to_owned());
    exporting_files(kernel, rewritten, target, flags)
}

/// One file for each source. Every global is renamed, and the one that defines the kernel also
/// gets its two exported forms.
pub fn exporting_files(
    kernel: &Kernel,
    rewritten: &Rewritten,
    target: &Target,
    mut flags: Vec<String>,
) -> Vec<CFile> {
    // The first function of a handle has the sources of all.
    if kernel.handle.as_ref().is_some_and(|handle| handle.position(&kernel.name) > 0) {
        return Vec::new();
    }
    let name = &kernel.name.value;
    // No Rust name starts with a digit, so these cannot meet a variant's symbol.
    let private = format!("{}{}{name}", target.symbol_prefix, name.len());
    let linkage = &rewritten.linkage;
    let renames: String =
        linkage.defined.iter().map(|global| format!("#define {global} {private}_{global}\n")).collect();
    flags.extend(FLAGS.into_iter().chain(LENIENT).map(String::from));
    flags.extend(rewritten.features.iter().map(|feature| format!("-m{feature}")));
    let file = |(position, source): (usize, &String)| {
        let mut text = format!("{SYMBOL_MACRO}{renames}{}\n", edited(source, position, linkage));
        if position == linkage.source && kernel.handle.is_none() {
            text += &exports(kernel, &rewritten.original.signature, &rewritten.outline, target);
        }
        CFile {
            name: format!("{}{name}_source{position}.c", target.symbol_prefix),
            text,
            flags: flags.clone(),
        }
    };
    kernel.sources.iter().enumerate().map(file).collect()
}

/// The source after its edits, with every line where it was.
pub fn edited(source: &str, position: usize, linkage: &Linkage) -> String {
    let (mut text, mut from) = (String::new(), 0);
    for Edit { bytes, kind, .. } in linkage.edits.iter().filter(|edit| edit.source == position) {
        text += &source[from..bytes.start];
        let old = &source[bytes.clone()];
        match kind {
            EditKind::Insert(added) => text += added,
            EditKind::Symbol => text += &format!("__lc_symbol({})", old.trim_matches('"')),
            EditKind::Remove => {
                for line in old.split('\n').skip(1) {
                    text.push('\n');
                    text +=
                        if line.starts_with("# ") || line.starts_with("#pragma pack") { line } else { "" };
                }
            }
        }
        from = bytes.end;
    }
    text + &source[from..]
}

/// The `sys` form and the words form. Every name in them is reserved in C, as the renaming macros
/// are still defined.
pub fn exports(
    kernel: &Kernel,
    signature: &Signature,
    outline: &locality_core::ir::Outline,
    target: &Target,
) -> String {
    let (function, sys, words) =
        (&kernel.function.value, sys_symbol(kernel, target), original_symbol(kernel, target));
    let (mut declared, mut passed, mut unpack, mut word) = (Vec::new(), Vec::new(), String::new(), 0);
    for (position, param) in signature.params.iter().enumerate() {
        let name = format!("__a{position}");
        let ty = match &param.kind {
            ParamKind::Value(ty) => c_type(ty),
            _ => "void *".to_owned(),
        };
        unpack += &match &param.kind {
            ParamKind::Value(CType::Complex(_) | CType::Vector(_) | CType::Record(_)) => {
                format!("    {ty} {name};\n    __builtin_memcpy(&{name}, __w[{word}].__p, sizeof {name});\n")
            }
            ParamKind::Value(CType::Scalar(Scalar::F32)) => format!("    {ty} {name} = __w[{word}].__f;\n"),
            ParamKind::Value(CType::Scalar(Scalar::F64)) => format!("    {ty} {name} = __w[{word}].__d;\n"),
            ParamKind::Value(_) => format!("    {ty} {name} = __w[{word}].__i;\n"),
            _ => format!("    {ty}{name} = __w[{word}].__p;\n"),
        };
        word += param.words();
        declared.push(format!("{ty} {name}"));
        passed.push(name);
    }
    let call = crate::reassemble::Call::new(function, &signature.params, &passed, outline);
    let body = call.statements(signature.result.as_ref().map(c_type));
    if outline.state.is_some() {
        // The context of a handle's function is where the state's pointer is kept.
        declared.push("void **__state".to_owned());
        passed.push("__context".to_owned());
    }
    let declared = if declared.is_empty() { "void".to_owned() } else { declared.join(", ") };
    let passed = passed.join(", ");
    let (result, call) = match signature.result.as_ref().map(c_type) {
        Some(ty) => {
            let call = format!(
                "{ty} __r = {sys}({passed});\n    __builtin_memcpy(__w[{word}].__p, &__r, sizeof __r);"
            );
            (ty, call)
        }
        None => ("void".to_owned(), format!("{sys}({passed});")),
    };
    format!(
        r#"#line 1 "the exported forms of {function}"
#ifndef __exported
#define __exported __attribute__((__visibility__("default"), __noinline__))
typedef union {{ void *__p; long long __i; float __f; double __d; }} __lc_word;
#endif
extern __typeof__({function}) {function};

__exported {result} {sys}({declared}) {{
    {body}
}}

__exported int {words}(void *__context, const __lc_word *__w) {{
{unpack}    {call}
    return 0;
}}
"#
    )
}

fn c_type(ty: &CType) -> String {
    match ty {
        CType::Scalar(scalar) | CType::Usize(scalar) | CType::Isize(scalar) => c_scalar(*scalar).to_owned(),
        CType::Complex(part) => format!("{} _Complex", c_scalar(*part)),
        CType::Vector(vector) => {
            format!(
                "__typeof__({} __attribute__((__vector_size__({}))))",
                c_scalar(vector.scalar),
                vector.bytes()
            )
        }
        CType::Record(record) => record.name.clone(),
    }
}

/// A spelling that needs no header.
fn c_scalar(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "_Bool",
        Scalar::I8 => "signed char",
        Scalar::U8 => "unsigned char",
        Scalar::I16 => "short",
        Scalar::U16 => "unsigned short",
        Scalar::I32 => "int",
        Scalar::U32 => "unsigned",
        Scalar::I64 | Scalar::Index => "long long",
        Scalar::U64 => "unsigned long long",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        Scalar::Pointer => "void *",
    }
}
