//! The loop steps, as `loops:` lists them. `schedule::steps` has what each does.

use std::fmt;

use super::syntax::{mistake, step};
use super::{Formula, Named, Parsed, Part, Syntax, Value};
use crate::ir::LoopName;

step! {
    /// The new order of some loops, outermost first. A loop between them keeps its depth.
    Interchange(Vec<LoopName>)
}

step! {
    /// Runs a loop backwards. Its variable still counts up, between the same bounds.
    Reverse(LoopName)
}

step! {
    /// Adds a multiple of an outer loop's variable to that of a loop.
    Skew {
        target as "loop": LoopName,
        along: LoopName,
        by: i64 = 1,
    }
}

step! {
    /// Adds a constant to the variable of a loop.
    Shift {
        target as "loop": LoopName,
        by: i64,
    }
}

step! {
    /// Row `r` of the matrix gives the new `loops[r]` in terms of the old ones.
    Unimodular {
        loops: Vec<LoopName>,
        matrix: Vec<Vec<i64>>,
    }
}

step! {
    /// A schedule for each part of a nest: `j` stands for the body of that loop, and `j#2` for the
    /// second statement in it. Instances run in the lexicographic order of their schedules.
    Affine(Named<Part, Vec<Formula>>)
}

step! {
    /// Sweeps a nest in diagonals, with a new loop `i.wave`, so that the loops inside it carry no
    /// dependence. The last loop's variable follows from the others.
    Wavefront(Vec<LoopName>)
}

step! {
    /// Cuts a loop into strips of so many iterations, which moves none.
    StripMine {
        target as "loop": LoopName,
        by: i64,
    }
}

step! {
    /// Cuts loops into strips, and puts the loops over the strips around the outermost of them.
    Tile(Named<LoopName, i64>)
}

step! {
    /// Undoes a tiling that the kernel was written with: the loop runs over all its strips at once, and
    /// the one that counted them goes.
    Untile(LoopName)
}

step! {
    /// Runs a loop over all points of a grid by rows, `t.row`, and within each by columns, `t`. That
    /// moves no iteration, and `t / n` and `t % n` become those counters.
    Unflatten {
        target as "loop": LoopName,
        width: Formula,
    }
}

step! {
    /// Gives each cycle of dependent statements a copy of the loop. Statements that share a branch or
    /// a temporary stay together, unless nothing could be separated then.
    Distribute(LoopName)
}

step! {
    /// Merges loops that follow each other into one with the name of the first. Where their bounds
    /// differ, iterations with one number run together, or else the first or the last ones do.
    Fuse(Vec<LoopName>)
}

step! {
    /// Shifts the statements of a loop against each other, so that a value is used in the iteration
    /// that computes it.
    Align(LoopName)
}

step! {
    /// Takes iterations off the ends of a loop.
    Peel {
        target as "loop": LoopName,
        first: i64 = 0,
        last: i64 = 0,
    }
}

step! {
    /// Cuts a loop in two, the second of which starts at a value.
    Split {
        target as "loop": LoopName,
        at: Formula,
    }
}

step! {
    /// Copies the values that a later iteration overwrites in a loop of their own, which breaks the
    /// cycles that these anti-dependences close, and distributes the rest.
    NodeSplit(LoopName)
}

step! {
    /// Turns a temporary, or a local array, into an array with a copy for each iteration of the loops
    /// around it. Other steps do so by themselves, for the loops that they change.
    Expand(String)
}

step! {
    /// Gives each iteration a local array in place of a buffer that it fills before it reads it, and
    /// copies that of the last one back. The array has the buffer's name with `_own`.
    Privatize {
        buffer: String,
        target as "loop": LoopName,
    }
}

step! {
    /// Loads the operands of each iteration during the one before.
    Pipeline(LoopName)
}

step! {
    /// Unrolls a loop whose pointers or flags change places, as far as it takes them to come back, so
    /// that each copy of the body knows their values. The loop then counts those rounds.
    Alternate(LoopName)
}

step! {
    /// Keeps a loop that has only a few iterations, and the loops inside it, out of vector lanes.
    KeepScalar(LoopName)
}

step! {
    /// Repeats a loop's body, and leaves the iterations that are left over to a second loop.
    Unroll {
        target as "loop": LoopName,
        by: i64,
    }
}

step! {
    /// Unrolls a loop and merges the copies of each loop inside it. Where their bounds differ, as in a
    /// triangle, the iterations that all copies have are merged and each copy keeps its own ends.
    UnrollAndJam {
        target as "loop": LoopName,
        by: i64,
    }
}

step! {
    /// Keeps in a variable each element that every iteration of a perfect nest uses.
    ScalarReplace(LoopName)
}

step! {
    /// Writes a variable's value where it is read, so that no assignment stands between two loops.
    Inline(String)
}

step! {
    /// Copies what each iteration of a loop reads of a buffer into scratch, in the order of reading.
    Pack {
        buffer: String,
        target as "loop": LoopName,
    }
}

step! {
    /// Works out before a loop, into tables over its inner loops, the costly values that are the same in
    /// all its iterations: weights, windows and twiddle factors.
    Tabulate(LoopName)
}

step! {
    /// Asks in each iteration for the elements that a later one will begin with.
    Prefetch {
        buffer: String,
        target as "loop": LoopName,
        /// In iterations.
        distance: i64,
    }
}

step! {
    /// Runs a loop's iterations in vector lanes, with the loops inside it in lockstep.
    Vectorize {
        target as "loop": LoopName,
        /// How many vectors of iterations run at once.
        registers: i64 = 1,
    }
}

step! {
    /// Shares a loop among threads, in tasks that are worth waking one for.
    Parallel {
        target as "loop": LoopName,
        /// About the fewest statements that a task runs. A loop with no more stays on its thread.
        grain: i64 = Parallel::GRAIN,
    }
}

step! {
/// Makes two copies of a nest. The first keeps the names, and runs when each of these loops has,
/// on average, at least so many iterations.
Version(Named<LoopName, i64>) }

step! {
    /// Makes a copy of a nest for each way of the first two tests of the arguments that decide what its
    /// innermost loops access. The copy in which they hold keeps the names.
    Unswitch(LoopName)
}

step! {
    /// Makes a copy of a nest for when all its increments, such as `incx` in `x[i * incx]`, are 1. That
    /// copy keeps the names.
    UnitIncrements(LoopName)
}

step! {
    /// Reorders a factorisation or a triangular solve as a library would, by strips of the summed index.
    /// In each strip, the updates that lie clear of the diagonal become nests of their own, which are
    /// plain products, and the rest keep their order.
    Block {
        /// The outermost loop of the nest.
        target as "loop": LoopName,
        by: i64,
        /// Whether the products come before the rest of their strip, as when terms are read before
        /// they are overwritten.
        early: bool = false,
    }
}

step! {
    /// Takes the terms of a 32-bit sum of 16-bit products two at a time, as one instruction does. The
    /// loop then counts pairs. Integer sums are the same in any order.
    PairTerms(LoopName)
}

step! {
    /// Computes a product a block at a time from packed operands, with a tile of its running values
    /// in registers. Each of them still meets its terms in the order written.
    RegisterTile {
        rows: LoopName,
        /// The loop that runs in vector lanes.
        columns: LoopName,
        /// Rows, then vectors.
        tile: Vec<i64>,
        /// Rows, columns, then terms.
        block: Vec<i64>,
        /// Whether blocks run on several threads.
        parallel: bool = false,
    }
}

step! {
    /// Runs the nests of a pipeline together, a row at a time, each as far ahead as the later ones
    /// reach. A temporary that only they use keeps just the rows that are live.
    LineBuffer {
        /// The loop over the rows of each stage.
        loops: Vec<LoopName>,
        /// How many rows the smallest stage runs at a time.
        rows: i64 = 1,
        /// About how many of its columns go through all rows at a time; 0 for all.
        strip: i64 = 0,
        /// Whether stages that meet only in the column that they are at share a loop over the columns.
        join: bool = false,
        /// Whether bands of rows run on several threads.
        parallel: bool = false,
    }
}

step! {
    /// Works out each element that a nest stores in a temporary where it is read, and drops the nest.
    Recompute(LoopName)
}

impl Parallel {
    /// Tens of microseconds of vector code.
    pub const GRAIN: i64 = 1 << 18;
}

/// Hands the key and the type of every step to another macro.
macro_rules! each_step {
    ($with:ident) => {
        $with! {
            "interchange" Interchange,
            "reverse" Reverse,
            "skew" Skew,
            "shift" Shift,
            "unimodular" Unimodular,
            "affine" Affine,
            "wavefront" Wavefront,
            "strip_mine" StripMine,
            "tile" Tile,
            "untile" Untile,
            "unflatten" Unflatten,
            "distribute" Distribute,
            "fuse" Fuse,
            "align" Align,
            "peel" Peel,
            "split" Split,
            "node_split" NodeSplit,
            "expand" Expand,
            "privatize" Privatize,
            "pipeline" Pipeline,
            "alternate" Alternate,
            "keep_scalar" KeepScalar,
            "unroll" Unroll,
            "unroll_and_jam" UnrollAndJam,
            "scalar_replace" ScalarReplace,
            "inline" Inline,
            "pack" Pack,
            "tabulate" Tabulate,
            "prefetch" Prefetch,
            "vectorize" Vectorize,
            "parallel" Parallel,
            "version" Version,
            "unswitch" Unswitch,
            "unit_increments" UnitIncrements,
            "block" Block,
            "pair_terms" PairTerms,
            "register_tile" RegisterTile,
        "line_buffer" LineBuffer,
        "recompute" Recompute,
        }
    };
}

pub(crate) use each_step;

macro_rules! catalogue {
    ($($key:literal $step:ident,)*) => {
        /// One entry of `loops:`.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Step {
            $($step($step),)*
        }

        $(impl From<$step> for Step {
            fn from(step: $step) -> Step {
                Step::$step(step)
            }
        })*

        impl Step {
            /// The key of every kind of step.
            pub const KEYS: &[&str] = &[$($key),*];

            /// The step that `key: value` stands for.
            pub fn read(key: &str, value: &Value) -> Parsed<Step> {
                match key {
                    $($key => $step::read(value).map(Step::$step),)*
                    _ => Err(mistake(format!("unknown step `{key}`")).suggest(key, Step::KEYS).into()),
                }
            }
        }

        impl fmt::Display for Step {
            /// One line of YAML, which [`Step::read`] takes back.
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                match self {
                    $(Step::$step(step) => write!(out, "{}: {}", $key, step.write()),)*
                }
            }
        }
    };
}

each_step!(catalogue);
