//! Handles, and kernels that take tables of rows: seeded sequences of calls beside the untouched C.
//!
//! Arguments are guessed. The safe function goes first, and a sequence ends where that refuses one,
//! so the C runs only on what it defines. Each sequence has a process of its own, and so fresh globals.

mod copies;
mod memory;
mod step;
mod timing;

use std::time::Duration;

use locality_build::tool::{Generated, KernelEntry, Project};
use locality_core::diagnostic::Result;
use locality_core::interface::Entry;
use locality_core::ir::{CType, ParamKind, Scalar, Signature, State};
use locality_core::pipeline::original_symbol;
use locality_core::request::{Duty, Math, Variant};
use locality_core::target::Isa;
use serde::{Deserialize, Serialize};

use super::library::{load_reference, open, reference_file, symbol};
use super::reference::{Plan, Reference};
use super::{Buffer, Child, Compiled, Peer, Placement, Purpose, Random, Status, Verdict, cpu_isas, isolate};
use memory::Blocks;
use step::{Guess, MOST_ELEMENTS, Step};

const SEQUENCES: u64 = 120;
const MOST_CALLS: usize = 10;
const SIZES: [usize; 6] = [1, 2, 4, 7, 16, 37];
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// What the C allocates starts as zeros, as it does in a handle.
const ZEROED_MALLOC: &str = "#define malloc(bytes) lc_zeroed(bytes)\n";
const ZEROED: &str =
    "\n__attribute__((weak)) void *lc_zeroed(__typeof__(sizeof 0) n) { return __builtin_calloc(1, n); }\n";

/// Whether a kernel is called in this way.
pub fn is_sequenced(Generated { kernel, rewritten }: &Generated) -> bool {
    let mut params = rewritten.original.signature.params.iter();
    kernel.handle.is_some() || params.any(|param| matches!(param.kind, ParamKind::Rows { .. }))
}

/// One function that must give the bits of its C.
pub struct Member {
    name: String,
    duty: Option<Duty>,
    signature: Signature,
    /// What its caller passes.
    given: Signature,
    state: State,
    sizes: Vec<(String, f64)>,
    versions: Vec<(Isa, Compiled)>,
    untouched: Compiled,
    untouched_symbol: String,
    /// For a variant whose parameters are not those of its C.
    reference: Option<Reference>,
}

impl Member {
    /// Room for what it returns.
    fn result(&self) -> Buffer {
        Buffer::zeroed(self.given.result.as_ref().unwrap_or(&CType::Scalar(Scalar::U64)), 1, Placement::Start)
    }
}

/// How a function's arguments become those of its C, if they are not the same. The error says why
/// it cannot be compared.
fn plan_of(
    Generated { kernel, rewritten }: &Generated,
    variant: &Variant,
    entry: &Entry,
    purpose: Purpose,
) -> std::result::Result<Option<Plan>, String> {
    let state = rewritten.outline.state.clone().unwrap_or_default();
    let has_rows =
        state.given(&entry.signature).params.iter().any(|param| matches!(param.kind, ParamKind::Rows { .. }));
    let is_plain = variant.transforms.is_empty() && variant.fixed.is_empty() && variant.temporary.is_empty();
    let reason = match purpose {
        Purpose::Checking if variant.math == Math::Fast => {
            "with a handle or rows, only exact functions are checked"
        }
        _ if is_plain => return Ok(None),
        _ if !kernel.first_variant().fixed.is_empty() => "the handle's function has `fixed` numbers",
        _ if has_rows || !state.kept.is_empty() => "it changes parameters, and takes rows or keeps a slice",
        Purpose::Checking => {
            let entry = Entry { signature: state.given(&entry.signature), ..entry.clone() };
            return Plan::new(&state.given(&rewritten.original.signature), variant, &entry).map(Some);
        }
        _ => "a variant of a method that changes parameters is checked, but not timed",
    };
    Err(reason.to_owned())
}

/// A handle, or a kernel with its variants.
pub struct Sequences {
    name: String,
    functions: Vec<Generated>,
    members: Vec<Member>,
    _object: libloading::Library,
}

#[derive(Serialize, Deserialize)]
enum Event {
    Running(usize, String),
    Passed,
    Refused(String),
    Wrong(String),
}

impl Sequences {
    /// `functions` are those of one handle, or one kernel. Those that cannot be compared go to `skipped`.
    pub fn load(
        project: &Project,
        functions: &[&Generated],
        purpose: Purpose,
        skipped: &mut Vec<(String, String)>,
    ) -> Result<Sequences> {
        let mut files: Vec<_> = functions.iter().flat_map(|function| project.c_files(function)).collect();
        project.export_methods(&mut files, functions.iter().copied());
        for file in
            files.iter_mut().take(functions[0].kernel.sources.len()).filter(|_| purpose == Purpose::Checking)
        {
            file.text = format!("{ZEROED_MALLOC}{}{ZEROED}", file.text);
            file.flags.push("-fwrapv".to_owned());
        }
        let mut planned = Vec::new();
        for generated in functions {
            for (variant, entry) in generated.functions() {
                match plan_of(generated, &variant, entry, purpose) {
                    Ok(plan) => planned.push((generated, entry, plan)),
                    Err(reason) => skipped.push((entry.name.clone(), reason)),
                }
            }
        }
        let plans = planned.iter().filter_map(|(_, entry, plan)| Some((*entry, plan.as_ref()?)));
        files.push(reference_file(&functions[0].kernel.name.value, plans, purpose));
        let (object, mut members) =
            (open(&project.toolchain.link_shared(&project.compile(&files)?)?)?, Vec::new());
        for (Generated { kernel, rewritten }, entry, plan) in planned {
            let versions = entry.symbols.iter().filter(|(isa, _)| cpu_isas().contains(isa));
            let state = rewritten.outline.state.clone().unwrap_or_default();
            let untouched_symbol = original_symbol(kernel, &project.target);
            members.push(Member {
                name: entry.name.clone(),
                duty: kernel.duty(),
                given: state.given(&entry.signature),
                signature: entry.signature.clone(),
                state,
                sizes: project
                    .manifest
                    .kernels
                    .iter()
                    .find_map(|it| it.sizes.get(&entry.name))
                    .cloned()
                    .unwrap_or_default(),
                versions: versions
                    .map(|(isa, name)| Ok((*isa, symbol(&object, name)?)))
                    .collect::<Result<_>>()?,
                untouched: symbol(&object, &untouched_symbol)?,
                untouched_symbol,
                reference: plan.map(|plan| load_reference(&object, entry, plan)).transpose()?,
            });
        }
        let kernel = &functions[0].kernel;
        if kernel.handle.is_some() && members.iter().all(|member| member.duty != Some(Duty::New)) {
            skipped.extend(
                members
                    .drain(..)
                    .map(|member| (member.name, "no constructor of its handle can be run".to_owned())),
            );
        }
        Ok(Sequences {
            name: kernel.handle.as_ref().map_or(&kernel.name, |it| &it.name).value.clone(),
            functions: functions.iter().copied().cloned().collect(),
            members,
            _object: object,
        })
    }

    /// The name of the first function, whose entry in the manifest has the sources of all.
    pub fn first_function(&self) -> &str {
        &self.functions[0].kernel.name.value
    }

    /// The untouched C of each member, as a peer builds it.
    pub fn built_by(&self, peer: &Peer, first: &KernelEntry) -> Result<Vec<Compiled>> {
        let library = peer.library(first, &self.functions)?;
        self.members.iter().map(|member| symbol(library, &member.untouched_symbol)).collect()
    }

    fn with_duty(&self, duty: Option<Duty>) -> Vec<usize> {
        (0..self.members.len()).filter(|at| self.members[*at].duty == duty).collect()
    }

    /// A verdict for each function.
    pub fn check(&self, seed: u64, set: &[(String, f64)]) -> Vec<Verdict> {
        let unchecked = |member: &Member| Verdict {
            name: member.name.clone(),
            kernel: self.name.clone(),
            status: Status::Unchecked,
            calls: 0,
            isas: member.versions.iter().map(|(isa, _)| isa.name()).collect(),
            detail: Some("no sequence got as far".to_owned()),
        };
        let mut verdicts: Vec<Verdict> = self.members.iter().map(unchecked).collect();
        for number in 0..SEQUENCES {
            let (mut running, mut calls, mut wrong) = (0, String::new(), None);
            let ended = isolate(
                |child| self.run(Random::named((seed << 32) + number, &self.name), set, child),
                |event| match event {
                    Event::Running(member, call) => (running, calls) = (member, format!("{calls} {call}")),
                    Event::Passed => {
                        let verdict = &mut verdicts[running];
                        (verdict.status, verdict.detail, verdict.calls) =
                            (Status::Passed, None, verdict.calls + 1);
                    }
                    Event::Refused(why) if verdicts[running].calls == 0 => {
                        verdicts[running].detail = Some(why)
                    }
                    Event::Refused(_) => {}
                    Event::Wrong(what) => wrong = Some(what),
                },
            );
            if let Some(what) = ended.err().map(|death| death.to_string()).or(wrong) {
                (verdicts[running].status, verdicts[running].detail) =
                    (Status::Failed, Some(format!("after{calls}: {what}")));
                break;
            }
        }
        verdicts
    }

    fn run(&self, mut random: Random, set: &[(String, f64)], child: &Child<Event>) {
        child.allow(TIME_LIMIT);
        let methods = std::iter::repeat_n(Some(Duty::Method), random.below(MOST_CALLS + 1));
        let duties = [Some(Duty::New)].into_iter().chain(methods).chain([Some(Duty::Drop), None]);
        let (mut blocks, mut state, mut done) = (Blocks::new(), std::ptr::null_mut(), Vec::new());
        for choices in duties.map(|duty| self.with_duty(duty)).filter(|choices| !choices.is_empty()) {
            let at = random.pick(&choices);
            let (member, size) = (&self.members[at], random.pick(&SIZES));
            let guess = Guess { size, is_even: random.below(3) == 0, most_elements: MOST_ELEMENTS, set };
            let ((isa, version), seed) = (random.pick(&member.versions), random.bits());
            let [mut ours, mut theirs] = [(); 2].map(|()| Step::guess(member, &guess, Random::new(seed)));
            child.send(&Event::Running(at, format!("{}{} on {}", member.name, ours.show(), isa.name())));
            let difference = match ours.compare(&mut theirs, (version, &mut blocks), &mut state) {
                Ok(difference) => difference,
                Err(why) => return child.send(&Event::Refused(why)),
            };
            // The slices of earlier calls may have been kept.
            done.push((ours, theirs));
            match difference.or_else(|| done.iter().find_map(|(ours, theirs)| ours.differs_from(theirs))) {
                Some(what) => return child.send(&Event::Wrong(what)),
                None => child.send(&Event::Passed),
            }
        }
    }
}
