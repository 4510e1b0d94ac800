//! Finds and makes perfect nests, on which `sica` and `steer` work.

use super::Session;
use super::steps::Distribute;
use crate::analysis::dependence::Site;
use crate::ir::{Program, StmtKind};

/// The loop that is the whole body of the loop at `site`.
pub fn only_inner(program: &Program, site: &Site) -> Option<Site> {
    let [only] = site.as_loop(program)?.body.as_slice() else { return None };
    matches!(only.kind, StmtKind::For(_)).then(|| site.body(program))
}

/// Each longest chain of loops of which each is the whole body of the one before.
pub fn bands(session: &Session) -> Vec<Vec<String>> {
    let program = &session.program;
    let mut bands: Vec<Vec<String>> = Vec::new();
    let mut expected = None;
    for site in session.loops() {
        let name = site.name(program).to_owned();
        match bands.last_mut().filter(|_| expected.as_ref() == Some(&site)) {
            Some(band) => band.push(name),
            None => bands.push(vec![name]),
        }
        expected = only_inner(program, &site);
    }
    bands
}

/// Distributes the loops around the inner loops of a nest as far as dependences allow, and gives
/// the names of all loops of its parts.
pub fn separate(session: &mut Session, nest: &str) -> Vec<String> {
    let Ok(site) = session.find(nest) else { return Vec::new() };
    let mut names: Vec<String> =
        site.loops(&session.program).iter().map(|it| it.name(&session.program).to_owned()).collect();
    for name in names.clone().into_iter().rev() {
        let Ok(site) = session.find(&name) else { continue };
        let (program, body) = (&session.program, &site.counted(&session.program).body);
        if body.len() < 2 || site.loops(program).len() < 2 {
            continue;
        }
        names.extend(session.apply(Distribute(name)).unwrap_or_default());
    }
    names
}
