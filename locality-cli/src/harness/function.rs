//! A generated function that is compiled and loaded.

use std::collections::BTreeMap;
use std::sync::Arc;

use locality_core::interface::{Entry, Rewritten};
use locality_core::target::Isa;

use super::arguments::Arguments;
use super::call::{Compiled, Fault, call};
use super::case::Case;
use super::probe::{Refusal, probe};
use super::recipe::Recipe;
use super::reference::tracer::Tracer;
use super::reference::{Plan, Reference, Role};

/// What the functions of one kernel share.
pub(super) struct Original {
    pub safe: Compiled,
    pub untouched: Compiled,
    pub tracer: Option<Tracer>,
    pub rewritten: Rewritten,
    /// Whether `untouched` has left the range of a cast or shift since this was last asked, if it tells.
    pub was_undefined: Option<extern "C" fn() -> std::ffi::c_int>,
    /// Keeps the code loaded.
    pub _objects: Arc<[libloading::Library; 2]>,
}

/// A safe original or a variant.
pub struct Function {
    /// The name of its kernel, which is its own if it is the original.
    pub kernel: String,
    pub entry: Entry,
    /// What the manifest's `sizes:` gives for it.
    pub sizes: Vec<(String, f64)>,
    /// What `data:` gives, by the name of the parameter.
    pub contents: BTreeMap<String, Vec<f64>>,
    /// Whether it has `threads:`.
    pub is_threaded: bool,
    /// Those that this CPU can run, lowest first.
    pub(super) versions: Vec<(Isa, Compiled)>,
    pub(super) reference: Reference,
    pub(super) original: Arc<Original>,
}

impl Function {
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    pub fn is_original(&self) -> bool {
        self.entry.name == self.kernel
    }

    /// Whether copy-then-call has anything to copy.
    pub fn has_views(&self) -> bool {
        self.reference.plan.views.iter().any(|view| view.copied)
    }

    /// Whether it has anything to copy back, and so must know which elements the original writes.
    pub(super) fn scatters(&self) -> bool {
        self.reference.plan.views.iter().any(|view| view.copied && view.written)
    }

    /// The versions that were built and that this CPU can run, lowest first.
    pub fn isas(&self) -> Vec<Isa> {
        self.versions.iter().map(|(isa, _)| *isa).collect()
    }

    /// The version that a user's program would call here.
    pub fn best_isa(&self) -> Isa {
        self.versions[self.versions.len() - 1].0
    }

    pub fn version(&self, isa: Isa) -> Compiled {
        self.versions.iter().rfind(|(own, _)| *own <= isa).unwrap_or(&self.versions[0]).1
    }

    /// Zeros and empty slices, to fill in.
    pub fn arguments(&self) -> Arguments {
        Arguments::new(&self.entry.signature)
    }

    /// Calls the highest version up to `isa`. A permutation among the arguments must be a bijection.
    pub fn call(&self, isa: Isa, arguments: &mut Arguments) -> Result<(), Fault> {
        assert!(arguments.values.iter().map(|(param, _)| param).eq(&self.entry.signature.params));
        // SAFETY: a generated function is safe on any arguments of its signature.
        unsafe { call(self.version(isa), &arguments.words(), self.is_threaded) }
    }

    /// Seeded arguments that it accepts. The manifest's `sizes:` fill in what `recipe` does not set.
    pub fn seeded(&self, recipe: &Recipe) -> Result<Arguments, Refusal> {
        probe(self, recipe).map(|(arguments, _)| arguments)
    }

    /// The same arguments, with their expected result.
    pub fn case(&self, recipe: &Recipe) -> Result<Case<'_>, Refusal> {
        match Case::new(self, recipe) {
            Err(Refusal::Overlap) => Case::new(self, &self.with_long_strides(recipe)),
            other => other,
        }
    }

    /// A transposed view needs a stride that is longer than a column.
    fn with_long_strides(&self, recipe: &Recipe) -> Recipe {
        let given = || self.sizes.iter().chain(&recipe.values);
        let longest = given().map(|(_, value)| *value).fold(recipe.size as f64, f64::max);
        let Plan { params, roles, .. } = &self.reference.plan;
        let strides = params.iter().zip(roles).filter(|(_, role)| **role == Role::Stride);
        let guessed = strides.filter(|(param, _)| given().all(|(name, _)| *name != param.name));
        guessed.fold(recipe.clone(), |recipe, (param, _)| recipe.set(&param.name, longest + 8.0))
    }

    /// A problem, with the call that has it.
    pub fn describe(&self, isa: Isa, arguments: &Arguments, problem: &str) -> String {
        format!("{}{arguments} on {}: {problem}", self.name(), isa.name())
    }
}

/// Whether this CPU has a feature, spelt as in [`Isa::features`].
pub fn cpu_has(feature: &str) -> bool {
    macro_rules! detect {
        ($($name:tt)*) => {
            match feature {
                $(#[cfg(target_arch = "x86_64")] $name => std::is_x86_feature_detected!($name),)*
                _ => false,
            }
        };
    }
    detect!("sse" "sse2" "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "avx" "f16c" "avx2" "fma" "bmi1" "bmi2" "lzcnt"
        "avx512f" "avx512bw" "avx512dq" "avx512vl")
}

/// The ISAs that this CPU can run, lowest first.
pub fn cpu_isas() -> Vec<Isa> {
    let isas: Vec<Isa> =
        Isa::X86.into_iter().filter(|isa| isa.features().iter().all(|it| cpu_has(it))).collect();
    let other = if cfg!(target_arch = "aarch64") { Isa::Neon } else { Isa::Portable };
    if isas.is_empty() { vec![other] } else { isas }
}

/// The one that a user's program would choose here: the best, unless `LOCALITY_ISA` names a lower one.
pub fn chosen_isa() -> Isa {
    named_isa().or(cpu_isas().pop()).unwrap_or(Isa::Portable)
}

/// The one that `LOCALITY_ISA` names, if this CPU can run it.
pub(super) fn named_isa() -> Option<Isa> {
    let name = std::env::var("LOCALITY_ISA").ok()?;
    cpu_isas().into_iter().find(|isa| isa.name().eq_ignore_ascii_case(name.trim()))
}
