//! The companions of variants that also take `ndarray` views.
//!
//! A companion is a variant in which each strided buffer has a stride and a pitch of its own, so
//! that any views can be passed together.

use locality_core::diagnostic::Located;
use locality_core::request::{Text, Transform, TransformKind, Variant};

/// Starts a companion's name, as it can start none of the user's.
const MARK: &str = "0";

/// The name of the variant that `name` is the companion of.
pub fn principal(name: &str) -> Option<&str> {
    name.strip_prefix(MARK)
}

/// Adds the companion of each variant that has one.
pub fn add_companions(manifest: &mut crate::manifest::Manifest) {
    for kernel in manifest.kernels.iter_mut().filter(|kernel| kernel.request.handle.is_none()) {
        let variants = &mut kernel.request.variants;
        variants.extend(variants.iter().filter_map(companion).collect::<Vec<_>>());
    }
}

/// `None` unless the variant's index transforms are `stride` and `blockstride_2d` alone. A view has no `len()`.
pub fn companion(variant: &Variant) -> Option<Variant> {
    if variant.fixed.iter().any(|(_, value)| !value.measured().is_empty()) {
        return None;
    }
    let mut transforms = Vec::new();
    // Each strided buffer, and if it has rows, the length that is stated for them.
    let mut buffers: Vec<(&Text, Option<&Option<Text>>)> = Vec::new();
    for transform in &variant.transforms {
        let rows = match &transform.value.kind {
            TransformKind::Prescale { .. }
            | TransformKind::Postscale { .. }
            | TransformKind::Convert { .. } => {
                transforms.push(transform.clone());
                continue;
            }
            TransformKind::Stride { .. } if transform.value.only.is_none() => None,
            TransformKind::Blockstride2d { width, .. } if transform.value.only.is_none() => Some(width),
            _ => return None,
        };
        for buffer in &transform.value.buffers {
            match buffers.iter_mut().find(|(known, _)| known.value == buffer.value) {
                Some((_, known)) => *known = known.or(rows),
                None => buffers.push((buffer, rows)),
            }
        }
    }
    for (buffer, rows) in &buffers {
        transforms.push(own(buffer, "stride", TransformKind::Stride { value: None }));
        let rows = rows.map(|width| TransformKind::Blockstride2d { pitch: None, width: width.clone() });
        transforms.extend(rows.map(|kind| own(buffer, "pitch", kind)));
    }
    let name = Text { value: format!("{MARK}{}", variant.name.value), ..variant.name.clone() };
    (!buffers.is_empty()).then(|| Variant { name, transforms, shares_gaps: true, ..variant.clone() })
}

/// The roles of the parameters `BUFFER__ROLE` that a companion adds for one buffer.
pub fn roles(companion: &Variant, buffer: &str) -> Vec<&'static str> {
    let transforms = companion.transforms.iter().map(|transform| &transform.value);
    let own = transforms.filter(|transform| transform.buffers[0].value == buffer);
    let roles = own.flat_map(|transform| match transform.kind {
        TransformKind::Stride { .. } => &["stride", "rows", "columns"][..],
        TransformKind::Blockstride2d { .. } => &["pitch"],
        _ => &[],
    });
    roles.copied().collect()
}

/// A transform of one buffer, whose parameter is `BUFFER__ROLE`.
fn own(buffer: &Text, role: &str, kind: TransformKind) -> Located<Transform> {
    let name = Some(Text { value: format!("{}__{role}", buffer.value), ..buffer.clone() });
    let value = Transform { kind, buffers: vec![buffer.clone()], name, only: None };
    Located { value, location: buffer.location.clone() }
}
