//! Whether two calls left the same values behind.

use locality_core::ir::Scalar;
use locality_core::request::Math;

use super::arguments::Arguments;
use super::buffer::Buffer;
use super::element::{decode, show};

/// Describes the first difference between the slices and results of two calls. A slice of `found`
/// may be cut short. NaNs equal each other, and `Math::Fast` allows for rounding.
pub fn compare(found: &Arguments, expected: &Arguments, math: Math) -> Result<(), String> {
    for ((param, found), (_, expected)) in found.slices().zip(expected.slices()) {
        if let Some((index, text)) = difference(found, expected, math) {
            return Err(format!("{}[{index}] {text}", param.name));
        }
    }
    let results = found.result.as_ref().zip(expected.result.as_ref());
    match results.and_then(|(found, expected)| difference(found, expected, math)) {
        Some((_, text)) => Err(format!("the result {text}")),
        None => Ok(()),
    }
}

fn difference(found: &Buffer, expected: &Buffer, math: Math) -> Option<(usize, String)> {
    if expected.bytes().starts_with(found.bytes()) {
        return None;
    }
    let scale = (math == Math::Fast).then(|| largest(expected));
    let mut wrong = found.scalars().zip(expected.scalars()).filter(|&((_, scalar, a), (_, _, b))| {
        let (x, y) = (decode(scalar, a), decode(scalar, b));
        let near = scale.is_some_and(|scale| (x - y).abs() <= tolerance(scalar, scale));
        !(a == b || near || (x.is_nan() && y.is_nan()))
    });
    let ((index, scalar, a), (_, _, b)) = wrong.next()?;
    let (is, should) = (show(scalar, a), show(scalar, b));
    Some((index, format!("is {is} and should be {should} ({} wrong in all)", wrong.count() + 1)))
}

/// Sums cancel, so the error of an element is in proportion to the largest and not to itself.
fn largest(buffer: &Buffer) -> f64 {
    buffer
        .values()
        .into_iter()
        .filter(|value| value.is_finite())
        .fold(1.0, |most, value| most.max(value.abs()))
}

fn tolerance(scalar: Scalar, scale: f64) -> f64 {
    match scalar {
        Scalar::F32 => 1e-3 * scale,
        Scalar::F64 => 1e-8 * scale,
        // A value that was rounded to an integer may fall on the other side of a half.
        _ => 1.0,
    }
}
