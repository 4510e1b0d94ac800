//! The functions as C.

use crate::ir::Scalar;

/// The functions of one and of two arguments, by the names of those of `double`. `sincos` is both of its parts.
pub const UNARY: [&str; 19] = [
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan",
    "sinh", "cosh", "tanh", "erf", "erfc", "cbrt",
];
pub const BINARY: [&str; 3] = ["pow", "atan2", "hypot"];

const FUNCTIONS: [&str; 7] = [
    include_str!("c/wide.c"),
    include_str!("c/parts.c"),
    include_str!("c/exponential.c"),
    include_str!("c/logarithm.c"),
    include_str!("c/trigonometry.c"),
    include_str!("c/error_function.c"),
    include_str!("c/prompt.c"),
];

/// C that needs no preprocessor, and defines `lc_exp` and the rest for one type.
pub fn source(scalar: Scalar, is_fused: bool) -> String {
    let constants =
        if scalar == Scalar::F32 { include_str!("c/float.c") } else { include_str!("c/double.c") };
    let text = format!(
        "# 1 \"libm.c\"\nenum {{ FUSED = {} }};\n{constants}{}",
        u8::from(is_fused),
        FUNCTIONS.concat()
    );
    text.split("/*").map(|piece| piece.split_once("*/").map_or(piece, |(_, code)| code)).collect()
}

/// The functions of `math: exact` for one type under the C library's own names, to link in its place.
pub fn as_c_library(scalar: Scalar) -> String {
    let (suffix, head) =
        (if scalar == Scalar::F32 { "f" } else { "" }, "__attribute__((visibility(\"hidden\")))");
    let unary = UNARY.map(|name| format!("{head} real {name}{suffix}(real x) {{ return lc_{name}(x); }}\n"));
    let binary = BINARY
        .map(|name| format!("{head} real {name}{suffix}(real x, real y) {{ return lc_{name}(x, y); }}\n"));
    let both = format!(
        "{head} void sincos{suffix}(real x, real *s, real *c) {{ *s = lc_sin(x), *c = lc_cos(x); }}\n"
    );
    source(scalar, false) + &unary.concat() + &binary.concat() + &both
}
