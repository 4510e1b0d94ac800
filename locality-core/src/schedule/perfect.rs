//! Finds and makes perfect nests, on which `sica` and `steer` work.

use super::Session;
use crate::ir::LoopName;
use crate::request::steps::Distribute;

/// Each longest chain of loops of which each is the whole body of the one before.
pub fn bands(session: &Session) -> Vec<Vec<LoopName>> {
    let program = &session.program;
    let mut bands: Vec<Vec<LoopName>> = Vec::new();
    let mut expected = None;
    for site in session.loops() {
        let name = site.name(program);
        match bands.last_mut().filter(|_| expected.as_ref() == Some(&site)) {
            Some(band) => band.push(name),
            None => bands.push(vec![name]),
        }
        expected = site.only_inner(program);
    }
    bands
}

/// Distributes the loops around the inner loops of a nest as far as dependences allow, and gives
/// the names of all loops of its parts.
pub fn separate(session: &mut Session, nest: &LoopName) -> Vec<LoopName> {
    let Ok(site) = session.find(nest) else { return Vec::new() };
    let mut names = site.loop_names(&session.program);
    for name in names.clone().into_iter().rev() {
        let Ok(site) = session.find(&name) else { continue };
        let (program, body) = (&session.program, &site.counted(&session.program).body);
        if body.len() < 2 || site.is_innermost(program) {
            continue;
        }
        names.extend(session.apply(Distribute(name)).unwrap_or_default());
    }
    names
}
