//! The rows of `locality bench` for methods, and for kernels that take tables.

use std::time::Duration;

use serde::Serialize;

use super::{Args, peers, show_speedup};
use crate::console;
use crate::harness::{Compiled, Peer, Sequences, chosen_isa, show_seconds};
use crate::workspace::Workspace;

#[derive(Serialize)]
pub struct Row {
    name: String,
    kernel: String,
    arguments: String,
    seconds: f64,
    untouched_seconds: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    peers: Vec<peers::Timing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    speedup_over_peers: Option<f64>,
}

/// A function for which no input is found gives its name.
pub fn measure(
    sequences: &Sequences,
    peers: &[Peer],
    workspace: &Workspace,
    args: &Args,
) -> Vec<Result<Row, String>> {
    let builds = peers::build(peers, workspace, sequences.first_function(), |peer, entry| {
        sequences.built_by(peer, entry)
    });
    let originals: Vec<&[Compiled]> = builds.iter().map(|build| &build.original[..]).collect();
    let timings =
        sequences.time(&args.selection.scalars.set, &originals, Duration::from_millis(args.time.into()));
    let rows = timings.into_iter().map(|timing| {
        let timing = timing?;
        let peers = Vec::from_iter(
            builds
                .iter()
                .zip(timing.peer_seconds)
                .map(|(build, theirs)| build.timing(theirs, timing.seconds)),
        );
        Ok(Row {
            name: timing.name,
            kernel: timing.kernel,
            arguments: timing.arguments,
            seconds: timing.seconds,
            untouched_seconds: timing.untouched_seconds,
            speedup_over_peers: peers.iter().map(|peer| peer.speedup).reduce(f64::min),
            peers,
        })
    });
    rows.collect()
}

impl Row {
    pub fn print(&self, width: usize) {
        let [time, baseline] = [self.seconds, self.untouched_seconds].map(show_seconds);
        let times = format!("{:width$}  {:8} {time:>8}  {baseline:>14}", self.name, chosen_isa().name());
        let speedup = show_speedup(self.untouched_seconds / self.seconds);
        console::print(format!("{times}  {speedup}  {:9}  {}", "", self.arguments));
        self.peers.iter().for_each(|peer| console::print(peer.show(times.chars().count())));
    }
}
