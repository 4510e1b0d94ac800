//! The vector builtins that the headers' macros leave in the user's code. Most are clang's, whose
//! intrinsics with an immediate operand are macros, where gcc's are functions.

use super::memory::Gather;
use super::{Intrinsic, arithmetic, as_lanes, pick, with_lane};
use crate::diagnostic::Result;
use crate::ir::{Expr, ExprKind, Scalar};
use crate::lower::expr::Ast;
use crate::lower::library::Outcome;
use crate::lower::state::Lowerer;
use crate::lower::value::Value;

/// Each builtin without its width, the intrinsic without its prefix, and the features that it
/// needs at 128 and at 256 bits. The result has the type of the first operand.
const BUILTINS: [(&str, &str, [&str; 2]); 41] = [
    ("unpcklps", "unpacklo_ps", ["sse2", "avx"]),
    ("unpckhps", "unpackhi_ps", ["sse2", "avx"]),
    ("movlhps", "movelh_ps", ["sse2"; 2]),
    ("movhlps", "movehl_ps", ["sse2"; 2]),
    ("shufps", "shuffle_ps", ["sse2", "avx"]),
    ("shufpd", "shuffle_pd", ["sse2", "avx"]),
    ("pshufd", "shuffle_epi32", ["sse2", "avx2"]),
    ("pshuflw", "shufflelo_epi16", ["sse2", "avx2"]),
    ("pshufhw", "shufflehi_epi16", ["sse2", "avx2"]),
    ("pslldqi_byteshift", "slli_siWIDTH", ["sse2", "avx2"]),
    ("psrldqi_byteshift", "srli_siWIDTH", ["sse2", "avx2"]),
    ("palignr", "alignr_epi8", ["ssse3", "avx2"]),
    ("roundps", "round_ps", ["sse4.1", "avx"]),
    ("roundpd", "round_pd", ["sse4.1", "avx"]),
    ("roundss", "round_ss", ["sse4.1"; 2]),
    ("roundsd", "round_sd", ["sse4.1"; 2]),
    ("blendps", "blend_ps", ["sse4.1", "avx"]),
    ("blendpd", "blend_pd", ["sse4.1", "avx"]),
    ("pblendw", "blend_epi16", ["sse4.1", "avx2"]),
    ("pblendd", "blend_epi32", ["avx2"; 2]),
    ("dpps", "dp_ps", ["sse4.1", "avx"]),
    ("dppd", "dp_pd", ["sse4.1"; 2]),
    ("insertps", "insert_ps", ["sse4.1"; 2]),
    ("mpsadbw", "mpsadbw_epu8", ["sse4.1", "avx2"]),
    ("cmpps", "cmp_ps", ["avx"; 2]),
    ("cmppd", "cmp_pd", ["avx"; 2]),
    ("cmpss", "cmp_ss", ["avx"; 2]),
    ("cmpsd", "cmp_sd", ["avx"; 2]),
    ("vpermilps", "permute_ps", ["avx"; 2]),
    ("vpermilpd", "permute_pd", ["avx"; 2]),
    ("vperm2f_ps", "permute2f128_ps", ["avx"; 2]),
    ("vperm2f_pd", "permute2f128_pd", ["avx"; 2]),
    ("vperm2f_si", "permute2f128_si256", ["avx"; 2]),
    ("vinsertf_ps", "insertf128_ps", ["avx"; 2]),
    ("vinsertf_pd", "insertf128_pd", ["avx"; 2]),
    ("vinsertf_si", "insertf128_si256", ["avx"; 2]),
    ("inserti", "inserti128_si256", ["avx2"; 2]),
    ("permdf", "permute4x64_pd", ["avx2"; 2]),
    ("permdi", "permute4x64_epi64", ["avx2"; 2]),
    ("permti", "permute2x128_si256", ["avx2"; 2]),
    ("vcvtps2ph", "cvtps_ph", ["f16c"; 2]),
];

impl<'a> Lowerer<'a> {
    pub(super) fn vector_builtin(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        if !name.starts_with("__builtin_ia32_") && !name.starts_with("__builtin_shuffle") {
            return Ok(None);
        }
        let mut operands = Vec::new();
        for value in self.arguments(arguments)? {
            operands.extend(self.flatten(value)?);
        }
        let result = match name.strip_prefix("__builtin_ia32_") {
            _ if !operands.first().is_some_and(|first| first.ty().is_vector()) => None,
            Some(stem) => self.x86_builtin(name, &stem.replace("128", "").replace("256", ""), operands)?,
            None if name == "__builtin_shuffle" => shuffle_by_mask(&operands),
            None => shuffle_vector(&operands),
        };
        result.map_or_else(|| self.unknown_intrinsic(name), |result| Ok(Some(Value::number(result))))
    }

    fn x86_builtin(&mut self, name: &str, stem: &str, operands: Vec<Expr>) -> Result<Option<Expr>> {
        let has_immediate = operands.last().is_some_and(|last| !last.ty().is_vector());
        let (first, immediate) =
            (operands[0].clone(), if has_immediate { self.immediate(name, &operands)? } else { 0 });
        let (ty, is_wide) = (first.ty(), first.ty().bytes() > 16);
        let lane_feature = match ty.scalar.bytes() {
            _ if is_wide => "avx",
            2 => "sse2",
            _ => "sse4.1",
        };
        let (feature, result) = match &operands[..] {
            [_, _] if stem.starts_with("vec_ext") => (lane_feature, first.lane(immediate % ty.lanes)),
            [_, value, _] if stem.starts_with("vec_set") => {
                (lane_feature, with_lane(first, immediate % ty.lanes, value.clone().cast(ty.scalar)))
            }
            [_, _] if stem.starts_with("vextractf") || stem == "extracti" => {
                let half = (0..ty.lanes / 2).map(|lane| lane + immediate % 2 * ty.lanes / 2);
                (if stem == "extracti" { "avx2" } else { "avx" }, pick(first, half))
            }
            [rest, base, indices, mask, scale]
                if stem.starts_with("gather") && base.scalar() == Scalar::Pointer =>
            {
                let indices =
                    as_lanes(indices, if stem.starts_with("gatherq") { Scalar::I64 } else { Scalar::I32 });
                self.need("avx2");
                return Ok(self.gather(Gather { ty, base, indices, scale, masked: Some((rest, mask)) }));
            }
            _ => {
                let known = BUILTINS.iter().find(|(own, ..)| *own == stem && ty.bytes() <= 32);
                let Some((_, intrinsic, features)) = known else { return Ok(None) };
                (features[usize::from(is_wide)], self.as_intrinsic(intrinsic, operands))
            }
        };
        self.need(feature);
        Ok(Some(result))
    }

    fn as_intrinsic(&self, intrinsic: &str, operands: Vec<Expr>) -> Expr {
        let ty = operands[0].ty();
        let (prefix, width) = if ty.bytes() > 16 { ("_mm256", "256") } else { ("_mm", "128") };
        let result = if intrinsic == "cvtps_ph" { Scalar::I16.lanes(8) } else { ty };
        let (operation, suffix) = intrinsic.rsplit_once('_').expect("each name in the table has a suffix");
        let call = Intrinsic { operation, suffix, operands, result: Some(result) };
        let name = format!("{prefix}_{}", intrinsic.replace("WIDTH", width));
        arithmetic::in_operators(&call).unwrap_or_else(|| self.pure_call(&name, call.operands, result))
    }
}

/// `__builtin_shufflevector(a, b, lanes...)`, where -1 leaves a lane open.
fn shuffle_vector(operands: &[Expr]) -> Option<Expr> {
    let [a, b, choices @ ..] = operands else { return None };
    let lane = |choice: &Expr| Some(choice.as_int()?.max(0) as u32).filter(|lane| *lane < 2 * a.ty().lanes);
    let lanes: Vec<u32> = choices.iter().map(lane).collect::<Option<_>>()?;
    (a.ty() == b.ty() && lanes.len() > 1 && lanes.len().is_power_of_two())
        .then(|| Expr::shuffle(a.clone(), b.clone(), lanes))
}

/// gcc's `__builtin_shuffle(a, mask)` or `__builtin_shuffle(a, b, mask)`, where the mask is a literal.
fn shuffle_by_mask(operands: &[Expr]) -> Option<Expr> {
    let (mask, sources @ ([_] | [_, _])) = operands.split_last()? else { return None };
    let ExprKind::Vector(choices) = mask.kind() else { return None };
    let count = sources[0].ty().lanes * sources.len() as u32;
    let choices =
        choices.iter().map(|choice| choice.clone().cast(Scalar::U32) & Expr::int(Scalar::U32, count - 1));
    shuffle_vector(&Vec::from_iter([sources[0].clone(), sources.last()?.clone()].into_iter().chain(choices)))
}
