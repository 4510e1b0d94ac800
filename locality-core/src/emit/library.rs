//! Calls of libm, compiler builtins and the kernel's own intrinsics.

use super::Emitter;
use super::expr::{Binds, Code};
use super::rounding::{Rounding, with_sign};
use crate::ir::{BinaryOp, Expr, Loc, ROUTINE_PREFIX, Scalar, Type};
use crate::target::Family;

/// Functions of libm that are not correctly rounded, so that a compiler that works one out on a
/// constant may get other bits than the library does.
pub const INEXACT: [&str; 34] = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf", "erfc", "exp",
    "exp10", "exp2", "expm1", "hypot", "j0", "j1", "jn", "lgamma", "log", "log10", "log1p", "log2", "pow",
    "sin", "sinh", "tan", "tanh", "tgamma", "y0", "y1", "yn",
];

impl Emitter<'_> {
    pub fn library_call(&mut self, name: &str, operands: &[Expr], ty: Type) -> Code {
        if name.starts_with('_') && !name.starts_with("__") {
            return self.intrinsic(name, operands, ty);
        }
        if name.starts_with(ROUTINE_PREFIX) {
            return self.routine_call(name, operands, ty);
        }
        if let Some((function, part)) = name.split_once('.') {
            return self.complex_part(function, part, operands, ty);
        }

        let bare = name.trim_start_matches("__builtin_");
        let root = if operands.iter().any(|operand| operand.scalar() == Scalar::F32) {
            bare.strip_suffix('f').unwrap_or(bare)
        } else {
            bare
        };
        if let Some(code) = self.exact_function(root, operands, ty) {
            return code;
        }
        if ty.is_vector() {
            let call = |lanes: &[Expr]| Expr::call(name, lanes.to_vec(), ty.scalar, Loc::NONE);
            return self.each_lane(root, ty, &operands.iter().collect::<Vec<_>>(), call);
        }
        self.scalar_call(name, INEXACT.contains(&root), operands, ty)
    }

    fn scalar_call(&mut self, name: &str, is_inexact: bool, operands: &[Expr], ty: Type) -> Code {
        if self.is_plain {
            self.prelude.includes.insert("math.h");
        } else if !name.starts_with("__builtin_") {
            let types: Vec<String> = operands.iter().map(|operand| self.prelude.ty(operand.ty())).collect();
            let prototype =
                format!("__attribute__((const)) {} {name}({});", self.prelude.ty(ty), types.join(", "));
            self.prelude.declare(name, &prototype);
        }
        let argument = |operand: &Expr| {
            if is_inexact && operand.scalar().is_float() {
                self.hidden(operand)
            } else {
                self.expr(operand).0
            }
        };
        let operands: Vec<String> = operands.iter().map(argument).collect();
        Code(format!("{name}({})", operands.join(", ")), Binds::Atom)
    }

    /// The real (`re`) or imaginary part of a function of complex numbers, each given as two operands.
    fn complex_part(&mut self, function: &str, part: &str, operands: &[Expr], ty: Type) -> Code {
        if self.isa.table().family == Family::Iso && function.starts_with("cmul") {
            let operands: String = operands.iter().map(|operand| self.loose(operand) + ", ").collect();
            return Code(format!("lc_{function}({operands}{})", u8::from(part == "im")), Binds::Atom);
        }
        let (real, name) = (self.prelude.ty(ty), format!("lc_{function}_{part}"));
        let numbers = ["__builtin_complex(a, b)", "__builtin_complex(c, d)"];
        let numbers = &numbers[..operands.len() / 2];
        let value = match function.trim_end_matches('f') {
            "cmul" => numbers.join(" * "),
            "cdiv" => numbers.join(" / "),
            _ => {
                let types = vec![format!("{real} _Complex"); numbers.len()].join(", ");
                self.prelude.declare(function, &format!("{real} _Complex {function}({types});"));
                format!("{function}({})", numbers.join(", "))
            }
        };
        let parameters: Vec<String> =
            "abcd".chars().take(operands.len()).map(|letter| format!("{real} {letter}")).collect();
        let (parameters, taken) = (parameters.join(", "), if part == "re" { "real" } else { "imag" });
        let head = format!("static __attribute__((const, noinline)) {real} {name}({parameters})");
        self.prelude.declare(&name, &format!("{head} {{ return __{taken}__({value}); }}"));
        let hides = !function.starts_with("cmul");
        let operands: Vec<String> = operands
            .iter()
            .map(|operand| if hides { self.hidden(operand) } else { self.loose(operand) })
            .collect();
        Code(format!("{name}({})", operands.join(", ")), Binds::Atom)
    }

    pub fn any_lane(&mut self, mask: &Expr) -> Code {
        self.x86_any_lane(mask).unwrap_or_else(|| {
            self.formula("any_lane", Scalar::Bool.into(), &[mask], |_, p| {
                let lanes = (1..mask.ty().lanes)
                    .fold(p[0].clone().lane(0), |any, lane| any | p[0].clone().lane(lane));
                lanes.cast(Scalar::Bool)
            })
        })
    }

    /// Inline code for the functions whose result C fixes, where the compilers would make a call.
    fn exact_function(&mut self, root: &str, operands: &[Expr], ty: Type) -> Option<Code> {
        let all: Vec<&Expr> = operands.iter().collect();
        Some(match root {
            "fmin" | "fmax" => self.formula(root, ty, &all, |this, p| {
                let (op, a, b) = (if root == "fmin" { BinaryOp::Min } else { BinaryOp::Max }, &p[0], &p[1]);
                // Beside the test for NaN, gcc would branch on the comparison too.
                let instruction = this.x86_extreme(op, a, b).map(|code| Self::verbatim(&code.0, ty));
                let extreme = instruction.unwrap_or_else(|| Expr::binary(op, a.clone(), b.clone()));
                Expr::select(b.clone().equals(b.clone()), extreme, a.clone())
            }),
            _ if !ty.is_vector() => return None,
            "floor" => self.rounded(Rounding::Down, all[0])?,
            "ceil" => self.rounded(Rounding::Up, all[0])?,
            "trunc" => self.rounded(Rounding::TowardZero, all[0])?,
            "round" => {
                let below_half =
                    if ty.scalar == Scalar::F32 { 0.5f32.next_down().into() } else { 0.5f64.next_down() };
                let name = if ty.scalar == Scalar::F32 { "truncf" } else { "trunc" };
                self.formula(root, ty, &all, |_, p| {
                    let nudged = p[0].clone()
                        + with_sign(Expr::float(ty.scalar, below_half).splat(ty.lanes), p[0].clone());
                    Expr::call(name, vec![nudged], ty, Loc::NONE)
                })
            }
            "fma" => self.x86_fused(&all)?,
            "lrint" | "llrint" => self.x86_to_long(true, all[0], ty)?,
            "lround" | "llround" => {
                let name = if all[0].scalar() == Scalar::F32 { "roundf" } else { "round" };
                self.x86_to_long(false, &Expr::call(name, operands.to_vec(), all[0].ty(), Loc::NONE), ty)?
            }
            "copysign" => self.formula(root, ty, &all, |_, p| with_sign(p[0].clone(), p[1].clone())),
            _ => return None,
        })
    }

    /// A float that the compiler cannot see is a constant, but can still move out of a loop.
    fn hidden(&mut self, value: &Expr) -> String {
        if self.is_plain {
            return self.expr(value).0;
        }
        self.prelude.declare(
            "lc_hidden_one",
            "/* Keeps the compiler from working out a call of libm, which may round otherwise. */\n\
             static const volatile float lc_hidden_one = 1;",
        );
        let declaration = "const float lc_one = lc_hidden_one;".to_owned();
        if !self.frame.top.contains(&declaration) {
            self.frame.top.push(declaration);
        }
        format!("{} * lc_one", self.within(value, Binds::Product))
    }

    fn intrinsic(&mut self, name: &str, operands: &[Expr], ty: Type) -> Code {
        // The header for all intrinsics takes ten times as long to read as the one for SSE.
        let is_sse =
            name.starts_with("_mm_") && self.program.features.iter().all(|feature| feature.starts_with("ss"));
        self.prelude.includes.insert(if is_sse { "nmmintrin.h" } else { "immintrin.h" });
        let operands: Vec<String> = operands
            .iter()
            .map(|operand| match operand.ty() {
                ty if ty.is_vector() && !ty.scalar.is_float() => {
                    self.expr(operand).cast(&format!("__m{}i", ty.bytes() * 8)).0
                }
                _ => self.loose(operand),
            })
            .collect();
        Code(format!("{name}({})", operands.join(", ")), Binds::Atom).cast(&self.prelude.ty(ty))
    }
}
