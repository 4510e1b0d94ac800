//! Asks the compiler for the target's data layout.

use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::interface::CFile;
use locality_core::target::layout::{BitFields, DataLayout};

use super::Toolchain;
use crate::files::cannot;

/// What stands before the answers in `layout.c`.
const MARKER: &[u8] = b"<layout>";

impl Toolchain {
    pub(crate) fn data_layout(&self) -> Result<DataLayout> {
        let text = include_str!("layout.c").to_owned();
        let path = self.compile(&CFile { name: "layout.c".to_owned(), text, flags: Vec::new() })?;
        let object = std::fs::read(&path).map_err(cannot("read", &path))?;
        let marker = object.windows(MARKER.len()).position(|bytes| bytes == MARKER);
        let Some(answers) = marker.and_then(|at| object[at + MARKER.len()..].first_chunk()) else {
            return Err(Diagnostic::unlocated("the C compiler did not write a plain object file").into());
        };
        let [
            has_usual_sizes,
            pointer_bytes,
            long_bytes,
            longs_in_size_t,
            char_is_signed,
            is_big_endian,
            long_long_align,
            double_align,
            vector_align,
            default_align,
            has_short_enums,
            types_start_units,
            unnamed_fields_align,
        ] = answers.map(u32::from);
        if has_usual_sizes == 0 || ![4, 8].contains(&pointer_bytes) {
            let error = Diagnostic::unlocated("this target is not supported");
            return Err(error.help("`int` must have 32 bits, `double` 64, and a pointer 32 or 64").into());
        }
        Ok(DataLayout {
            pointer_bytes,
            long_bytes,
            longs_in_size_t,
            char_is_signed: char_is_signed != 0,
            is_big_endian: is_big_endian != 0,
            long_long_align,
            double_align,
            vector_align,
            default_align,
            has_short_enums: has_short_enums != 0,
            bit_fields: match (types_start_units, unnamed_fields_align) {
                (0, 0) => BitFields::SystemV,
                (0, _) => BitFields::Arm,
                _ => BitFields::Microsoft,
            },
        })
    }
}
