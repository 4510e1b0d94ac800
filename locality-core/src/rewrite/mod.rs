//! The ways to restructure code. A stage decides where, and whether it is legal; these do the work.

mod alias;
mod carry;
mod clean;
mod copy;
mod forward;
mod hoist;
mod memory;
mod runs;
mod split;
mod unroll;
mod usual;
mod version;
mod webs;

pub use alias::dispatch;
pub use carry::carry_recurrences;
pub use clean::{fold, remove_dead_code};
pub use copy::{Renaming, copy, copy_function, relabelled};
pub use forward::{forward_offsets, forward_values};
pub use hoist::{Hoist, hoist};
pub use memory::{keep_in_variables, move_accesses, redirect};
pub use runs::round_rings;
pub use split::{anchor_windows, renumber, split, with_unit_step};
pub use unroll::{
    MOST_UNROLLED_NODES, MOST_UNROLLED_TRIPS, copies, in_groups, iteration, unroll_short_loops,
};
pub use usual::{flags, increments, unswitched, version_increments, with_unit_increments};
pub use version::{Budget, specialised, versions};
pub use webs::split_variables;
