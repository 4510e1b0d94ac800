//! The method of the thesis: each view's formula pasted into every access, at -O3 for SSE2.
//!
//! It starts from our own IR, so it also gains `restrict` and 64-bit indices, which the thesis's
//! tool does not give.

use benchmarks::built;
use locality_build::tool::{Generated, Project};
use locality_core::context::Context;
use locality_core::emit::{Symbols, emit};
use locality_core::pipeline::{bounded, front_end};
use locality_core::view::paste;

/// The kernel with the lowest version of each variant replaced by the thesis's.
pub fn pasted(project: &Project, generated: &Generated) -> Generated {
    let (kernel, mut rewritten) = (generated.kernel.clone(), generated.rewritten.clone());
    let (program, _) = built(front_end(&kernel, &project.target));
    for (variant, entry) in kernel.variants.iter().zip(&mut rewritten.variants) {
        entry.symbols.truncate(1);
        let (isa, own) = &entry.symbols[0];
        let mut context = Context::new(&project.target, variant);
        let mut versions = built(bounded(program.clone(), &mut context));
        paste(&mut versions.fast, &versions.fast_views);
        context.isa = Some(*isa);
        let mut file = emit(&versions.fast, &Symbols { own, general: "", original: "" }, &context);
        file.flags.retain(|flag| !flag.starts_with("-mavx") && !["-mfma", "-mbmi2"].contains(&flag.as_str()));
        file.flags.extend(["-O3", "-ftree-vectorize"].map(String::from));
        entry.files = vec![file];
    }
    Generated { kernel, rewritten }
}
