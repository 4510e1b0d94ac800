//! Calls written as text: `f(n=2, x=[1 2], y[2], mask=None)`.
//!
//! `y[2]` is two zeros. A slice that is left out is empty, and a scalar is zero. `inf` and `-inf`
//! stand for the ends of an integer type.

use std::time::Duration;

use locality_cli::harness::{Argument, Arguments, Buffer, Function, Library, Placement};
use locality_cli::harness::{isolate, show_scalar, with_threads};
use locality_core::ir::FaultKind;
use locality_core::target::Isa;

const MOST_SHOWN: usize = 48;

/// What the call gives, which must be the same on every ISA.
pub fn outcome(library: &Library, call: &str) -> String {
    let (name, arguments) =
        call.trim().trim_end_matches(')').split_once('(').expect("a call is NAME(ARGUMENTS)");
    let function = library.function(name);
    let arguments = parse(function, arguments);
    let mut outcomes: Vec<String> = Vec::new();
    let ended = isolate(
        |child| {
            child.allow(Duration::from_secs(20));
            with_threads(2, || {
                function.isas().into_iter().for_each(|isa| child.send(&run(function, isa, &arguments)))
            });
        },
        |outcome| outcomes.push(outcome),
    );
    ended.unwrap_or_else(|death| panic!("{call} {death}"));
    assert!(outcomes.iter().all(|it| *it == outcomes[0]), "{call} depends on the ISA: {outcomes:#?}");
    outcomes.remove(0)
}

fn parse(function: &Function, text: &str) -> Arguments {
    let number = |text: &str| text.parse::<f64>().unwrap_or_else(|_| panic!("`{text}` is not a number"));
    let mut arguments = function.arguments();
    for argument in text.split(',').map(str::trim).filter(|text| !text.is_empty()) {
        match (argument.split_once('='), argument.trim_end_matches(']').split_once('[')) {
            (Some((name, "None")), _) => *arguments.get_mut(name) = Argument::Absent,
            (Some((name, _)), Some((_, list))) => {
                arguments.set_slice(name, &list.split_whitespace().map(number).collect::<Vec<_>>());
            }
            (Some((name, value)), None) => _ = arguments.set(name, number(value)),
            (None, Some((name, len))) => _ = arguments.resize(name, number(len) as usize),
            (None, None) => panic!("`{argument}` is not an argument"),
        }
    }
    arguments
}

fn run(function: &Function, isa: Isa, before: &Arguments) -> String {
    let mut after = before.placed(Placement::End);
    let called = function.call(isa, &mut after);
    let is_untouched = after.slices().zip(before.slices()).all(|((_, a), (_, b))| a.bytes() == b.bytes());
    match called {
        Ok(()) => {
            let written = after.slices().filter(|(param, _)| param.is_written());
            let written = written.map(|(param, buffer)| format!(" {}=[{}]", param.name, show(buffer)));
            let result = after.result.iter().map(|result| format!(" {}", show(result)));
            format!("Ok{}", result.chain(written).collect::<String>())
        }
        Err(fault) if fault.kind == FaultKind::OutOfBounds => {
            let need =
                if fault.needed > 0 { format!("needs {}", fault.needed) } else { "before its start".into() };
            format!("Err {} {need}{}", fault.subject, if is_untouched { "" } else { ", after writing" })
        }
        Err(fault) => format!("Err {:?}{}", fault.kind, if is_untouched { "" } else { ", after writing" }),
    }
}

fn show(buffer: &Buffer) -> String {
    let values = buffer.scalars().map(|(_, scalar, word)| show_scalar(scalar, word));
    let values = values.map(|value| value.trim_end_matches(".0").to_owned());
    let mut shown: Vec<String> = values.take(MOST_SHOWN + 1).collect();
    if let Some(extra) = shown.get_mut(MOST_SHOWN) {
        *extra = "...".to_owned();
    }
    shown.join(" ")
}
