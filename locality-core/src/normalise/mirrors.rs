//! What the C does with the structs and tables that it is given.

use super::pointers::{Effect, PointsTo, Reach, Stored, touches};
use crate::diagnostic::{Diagnostic, OR_UNSAFE, Result};
use crate::ir::{Handling, Loc, Mirror, Program};

const HANDLE: &str = "if the struct is state, let Rust own it: under `handles:`, write \
                      `NAME: {source: FILE, new: THE_FUNCTION_THAT_FILLS_IT, methods: {METHOD: {function: ...}}}`";

/// Adds to `handling` what `program`, which is from `lower`, shows.
pub fn study_mirrors(program: &Program, handling: &mut Handling) -> Result<()> {
    if program.mirrors.is_empty() {
        return Ok(());
    }
    let mut program = program.clone();
    super::inline::inline_helpers(&mut program);
    super::simplify(&mut program);
    let points_to = PointsTo::of_program(&program, &Stored::new());
    let all = program.functions.iter().flat_map(|function| touches(&function.body, &points_to));
    for touch in all.filter(|touch| touch.loc != Loc::NONE && touch.effect != Effect::Free) {
        let is_touched = |mirror: &&Mirror| mirror.is_shared && touch.at.buffers.contains(&mirror.buffer);
        for mirror in program.mirrors.iter().filter(is_touched) {
            let (first, end) = touch.at.reach.span(touch.bytes);
            if !mirror.is_table && (first < 0 || end > mirror.bytes as i64) {
                handling.indexed.insert(mirror.path.clone());
                continue;
            }
            for leaf in mirror.leaves.iter().filter(|_| touch.effect == Effect::Write) {
                let place = Reach::every(if mirror.is_table { mirror.bytes } else { 0 }, leaf.offset);
                if !place.meets(leaf.bytes as i64, touch.at.reach, touch.bytes) {
                    continue;
                }
                if leaf.is_pointer {
                    let message =
                        format!("this leaves a new pointer in `{}`, where Rust has a slice", leaf.path);
                    let error = Diagnostic::error(&program.location(touch.loc), message).help(HANDLE);
                    return Err(error
                        .help("or move a copy of the pointer, or swap the elements")
                        .help(OR_UNSAFE)
                        .into());
                }
                handling.written.insert(leaf.path.clone());
            }
        }
    }
    Ok(())
}
