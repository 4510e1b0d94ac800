//! Pieces of C text: types, conversions, and the user's expressions.

use locality_core::ir::CType;
use locality_core::ir::Scalar;

pub fn scalar_type(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "_Bool".to_owned(),
        Scalar::F32 => "float".to_owned(),
        Scalar::F64 => "double".to_owned(),
        _ => format!("{}int{}_t", if scalar.is_signed() { "" } else { "u" }, scalar.bits()),
    }
}

/// What may follow `typedef` to name `ty`.
pub fn c_type(ty: &CType) -> String {
    let bytes = ty.bytes();
    match ty {
        CType::Scalar(scalar) | CType::Usize(scalar) | CType::Isize(scalar) => scalar_type(*scalar),
        CType::Complex(part) => format!("{} _Complex", scalar_type(*part)),
        CType::Vector(vector) => {
            format!("{} __attribute__((vector_size({bytes})))", scalar_type(vector.scalar))
        }
        CType::Record(_) => format!("struct {{ unsigned char bytes[{bytes}]; }}"),
    }
}

/// The member of `lc_word` that holds a `scalar`.
pub fn word_member(scalar: Scalar) -> char {
    match scalar {
        Scalar::F32 => 'f',
        Scalar::F64 => 'd',
        _ => 'i',
    }
}

/// `value` as `convert` turns it from one type to another.
pub fn convert(value: &str, from: Scalar, to: Scalar) -> String {
    let ((least, most), ty) = (to.range(), scalar_type(to));
    if to.is_float() || (!from.is_float() && least <= from.range().0 && from.range().1 <= most) {
        return format!("({ty})({value})");
    }
    let exact_in = if from == Scalar::F32 && to.bytes() <= 2 { "float" } else { "double" };
    format!("({ty})lc_round_{exact_in}({value}, {least}.0, {most}.0)")
}

/// The length of the identifier or number that `text` starts with, or of its first character.
fn token_length(text: &str) -> usize {
    let is_number = text.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
    let mut previous = ' ';
    let goes_on = |c: char| {
        let is_exponent_sign = "+-".contains(c) && "eEpP".contains(std::mem::replace(&mut previous, c));
        previous = c;
        c.is_alphanumeric() || c == '_' || (is_number && (c == '.' || is_exponent_sign))
    };
    let word = text.len() - text.trim_start_matches(goes_on).len();
    word.max(text.chars().next().map_or(0, char::len_utf8))
}

/// `text` with each identifier or number replaced by what `replace` gives for it, if anything.
pub fn replace_tokens(mut text: &str, replace: &dyn Fn(&str) -> Option<String>) -> String {
    let mut result = String::new();
    while !text.is_empty() {
        let (token, rest) = text.split_at(token_length(text));
        result += replace(token).as_deref().unwrap_or(token);
        text = rest;
    }
    result
}

/// For `name[index]rest`, its three parts.
pub fn split_subscript(text: &str) -> Option<(&str, &str, &str)> {
    let text = text.trim_start();
    let (name, rest) = text.split_at(token_length(text));
    let inside = rest
        .trim_start()
        .strip_prefix('[')
        .filter(|_| name.starts_with(|c: char| c.is_alphabetic() || c == '_'))?;
    let mut depth = 1;
    let end = inside.find(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    })?;
    Some((name, &inside[..end], &inside[end + 1..]))
}

/// `text` with each `name[index]` replaced by `load(name, index)`.
pub fn replace_subscripts(mut text: &str, load: &dyn Fn(&str, &str) -> String) -> String {
    let mut result = String::new();
    while !text.is_empty() {
        if let Some((name, index, rest)) = split_subscript(text) {
            result += &format!(" {}", load(name, &replace_subscripts(index, load)));
            text = rest;
        } else {
            let (token, rest) = text.split_at(token_length(text));
            result += token;
            text = rest;
        }
    }
    result
}
