//! x86 intrinsics.
//!
//! The compiler's own header gives each one its types and the CPU feature that it needs. Loads and
//! stores become accesses of exactly the lanes that they touch, plain arithmetic becomes the IR's
//! operators, and what is left is pure and stays a call.

mod arithmetic;
mod builtin;
mod memory;

use super::Outcome;
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar, Type};
use crate::lower::expr::Ast;
use crate::lower::state::Lowerer;
use crate::lower::types::Ty;
use crate::lower::value::{Callee, Value};
use crate::parse::{ItemId, NameKind};

/// The features that the functions of each `NAMEintrin.h` need.
const HEADERS: [(&str, &str); 19] = [
    ("xmm", "sse2"),
    ("emm", "sse2"),
    ("pmm", "sse3"),
    ("tmm", "ssse3"),
    ("smm", "sse4.1"),
    ("crc32", "sse4.2"),
    ("popcnt", "popcnt"),
    ("avx", "avx"),
    ("avx2", "avx2"),
    ("fma", "fma"),
    ("f16c", "f16c"),
    ("avx512f", "avx512f"),
    ("avx512bw", "avx512bw"),
    ("avx512dq", "avx512dq"),
    ("avx512vl", "avx512vl"),
    ("avx512vlbw", "avx512vl avx512bw"),
    ("avx512vldq", "avx512vl avx512dq"),
    ("bmi2", "bmi2"),
    ("lzcnt", "lzcnt"),
];

/// Those that `smmintrin.h` declares beyond SSE4.1.
const SSE42: [&str; 4] = ["_mm_cmpgt_epi64", "_mm_crc32", "_mm_cmpistr", "_mm_cmpestr"];

/// Those that change nothing that one thread can see.
const WITHOUT_EFFECT: [&str; 7] = [
    "_mm_sfence",
    "_mm_lfence",
    "_mm_mfence",
    "_mm_pause",
    "_mm_empty",
    "_mm256_zeroupper",
    "_mm256_zeroall",
];

/// A call of `_mm256_OPERATION_SUFFIX` or the like.
struct Intrinsic<'n> {
    operation: &'n str,
    suffix: &'n str,
    /// Converted to the parameters' types.
    operands: Vec<Expr>,
    result: Option<Type>,
}

impl Intrinsic<'_> {
    /// The type of the lanes that the suffix names.
    fn lane(&self) -> Option<Scalar> {
        let integer = |prefix, signed| {
            let bits: u32 = self.suffix.strip_prefix(prefix)?.trim_end_matches('x').parse().ok()?;
            Some(Scalar::integer(bits / 8, signed))
        };
        match self.suffix {
            "ps" | "ss" | "ps1" | "pi" | "m128" => Some(Scalar::F32),
            "pd" | "sd" | "pd1" | "m128d" => Some(Scalar::F64),
            "m128i" => Some(Scalar::I64),
            _ => integer("epi", true).or(integer("epu", false)).or(integer("si", true)),
        }
    }
}

/// A vector's bytes as lanes of `scalar`.
fn as_lanes(vector: &Expr, scalar: Scalar) -> Expr {
    vector.clone().bitcast(scalar.lanes(vector.ty().bytes() / scalar.bytes()))
}

/// Lanes of one vector.
fn pick(from: Expr, lanes: impl IntoIterator<Item = u32>) -> Expr {
    let zero = Expr::zero(from.ty());
    Expr::shuffle(from, zero, lanes)
}

/// A vector with one lane replaced.
fn with_lane(vector: Expr, position: u32, value: Expr) -> Expr {
    let lanes = vector.ty().lanes;
    Expr::shuffle(
        vector,
        value.splat(lanes),
        (0..lanes).map(|lane| if lane == position { lanes } else { lane }),
    )
}

impl<'a> Lowerer<'a> {
    pub(super) fn simd_call(&mut self, callee: Callee<'a>, arguments: &'a [Ast]) -> Outcome<'a> {
        let name = callee.name;
        if WITHOUT_EFFECT.contains(&name) {
            // The original still needs the instruction.
            self.need(if name.starts_with("_mm256") { "avx" } else { "sse2" });
            return Ok(Some(Value::Void));
        }
        let Some(item) = callee.item else { return self.vector_builtin(name, arguments) };
        let path = self.program.location(self.parsed.start(item)).file;
        let header = path.rsplit(['/', '\\']).next().and_then(|file| file.strip_suffix("intrin.h"));
        // The rotations and byte swaps of `ia32intrin.h` are plain C.
        let Some(header) = header.filter(|header| *header != "ia32") else { return Ok(None) };
        let is_defined = self.parsed.item(item).kind_of(name) == Some(NameKind::Function);
        let Some((_, features)) = HEADERS.iter().find(|(own, _)| is_defined && *own == header) else {
            return self.unknown_intrinsic(name);
        };
        let features = if SSE42.iter().any(|start| name.starts_with(start)) { "sse4.2" } else { features };
        features.split(' ').for_each(|feature| self.need(feature));
        let (operands, result) = self.intrinsic_operands(item, name, arguments)?;
        let rest = name.trim_start_matches('_').split_once('_').map_or("", |(_, rest)| rest);
        let (operation, suffix) = rest.rsplit_once('_').unwrap_or((rest, ""));
        let call = Intrinsic { operation, suffix, operands, result: result.single() };

        self.intrinsic_value(name, call).map_or_else(|| self.unknown_intrinsic(name), |value| Ok(Some(value)))
    }

    fn intrinsic_value(&mut self, name: &str, call: Intrinsic) -> Option<Value<'a>> {
        let takes = |test: fn(Type) -> bool| call.operands.iter().map(Expr::ty).chain(call.result).any(test);
        if takes(|ty| ty.is_vector() && ty.bytes() < 16) {
            return None;
        }
        if takes(|ty| ty.scalar == Scalar::Pointer) {
            return self.simd_access(&call);
        }
        let result = call.result?;
        let as_call =
            || (!call.operands.is_empty()).then(|| self.pure_call(name, call.operands.clone(), result));
        Some(Value::number(arithmetic::in_operators(&call).or_else(as_call)?.bitcast(result)))
    }

    fn unknown_intrinsic<T>(&self, name: &str) -> Result<T> {
        Err(self.refusal(format!("the intrinsic `{name}` is not supported")).token(name).into())
    }

    fn need(&mut self, feature: &str) {
        let position = self.program.features.binary_search_by(|own| own.as_str().cmp(feature));
        if let (Err(position), false) = (position, self.frame.is_unevaluated) {
            self.program.features.insert(position, feature.to_owned());
        }
    }

    /// The converted arguments and the result type, by the header's definition.
    fn intrinsic_operands(
        &mut self,
        item: ItemId,
        name: &str,
        arguments: &'a [Ast],
    ) -> Result<(Vec<Expr>, Ty)> {
        let frame = self.function_frame(item, self.parsed.head(item)?);
        let (parameters, frame) = self.within(frame, Self::parameters)?;
        if parameters.len() != arguments.len() {
            return self.wrong_count(name, parameters.len(), arguments.len());
        }
        let mut operands = Vec::new();
        for (value, parameter) in self.arguments(arguments)?.into_iter().zip(&parameters) {
            let value = self.convert(value, &parameter.ty)?;
            operands.extend(self.flatten(value)?);
        }
        if parameters
            .last()
            .is_some_and(|last| last.ty.is_const() && last.ty.single() == Some(Scalar::I32.into()))
        {
            self.immediate(name, &operands)?;
        }
        Ok((operands, frame.result))
    }

    /// The last operand, which is part of the instruction.
    fn immediate(&self, name: &str, operands: &[Expr]) -> Result<u32> {
        let constant = operands.last().and_then(Expr::as_int).map(|value| value as u32);
        let error =
            || self.refusal(format!("the last argument of `{name}` must be a constant")).token(name).into();
        constant.ok_or_else(error)
    }
}
