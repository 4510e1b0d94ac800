//! The sizes at which each kernel of `kernels/nests` is timed.

use benchmarks::harness::{Case, Data, Function, Recipe};

pub struct Nest {
    pub name: &'static str,
    /// Every integer parameter that `set` does not name.
    pub size: usize,
    pub set: &'static [(&'static str, f64)],
    /// A square matrix that is given a large diagonal, so that it can be factorised or solved with.
    pub dominant: Option<&'static str>,
}

const fn nest(name: &'static str, size: usize, set: &'static [(&'static str, f64)]) -> Nest {
    Nest { name, size, set, dominant: None }
}

const fn system(name: &'static str, size: usize, matrix: &'static str) -> Nest {
    Nest { name, size, set: &[], dominant: Some(matrix) }
}

pub const NESTS: &[Nest] = &[
    nest("gemm", 700, &[]),
    nest("matmul", 700, &[]),
    nest("dense", 600, &[]),
    nest("chain", 500, &[]),
    nest("syrk", 700, &[]),
    nest("syr2k", 600, &[]),
    nest("symm", 600, &[]),
    nest("mode_product", 130, &[]),
    nest("contraction", 500, &[("p", 24.0)]),
    nest("trmm", 700, &[]),
    system("trsm", 700, "l"),
    system("trisolve", 2000, "l"),
    system("lu", 900, "a"),
    system("eliminate", 900, "a"),
    system("cholesky", 1000, "a"),
    system("gram_schmidt", 500, "a"),
    nest("covariance", 700, &[]),
    nest("correlation", 700, &[]),
    nest("distances", 1000, &[("p", 128.0)]),
    nest("min_plus", 500, &[]),
    nest("floyd_warshall", 500, &[]),
    nest("two_products", 1300, &[]),
    nest("normal_product", 2000, &[]),
    nest("bicg", 2000, &[]),
    nest("both_ways", 2000, &[]),
    nest("update_and_apply", 2000, &[]),
    nest("transpose", 3000, &[]),
    nest("fir", 200_000, &[("taps", 63.0)]),
    nest("convolve", 1000, &[("size", 7.0)]),
    nest("conv_layer", 56, &[("channels", 64.0)]),
    nest("jacobi_1d", 400_000, &[("steps", 100.0)]),
    nest("jacobi_2d", 1300, &[("steps", 40.0)]),
    nest("jacobi_3d", 120, &[("steps", 20.0)]),
    nest("fdtd", 1500, &[("steps", 50.0)]),
    nest("gauss_seidel", 1000, &[("steps", 20.0)]),
    nest("adi", 1000, &[("steps", 5.0)]),
    nest("nearest", 256, &[("m", 10_000.0), ("p", 64.0)]),
    nest("padded_layer", 56, &[("channels", 48.0), ("size", 3.0)]),
    nest("quantised", 800, &[]),
    nest("gravity", 4000, &[]),
    nest("intervals", 900, &[]),
];

/// The product that is compared with OpenBLAS.
pub const PRODUCT: Nest = nest("matmul", 1500, &[]);
/// The product of the slides on SICA.
pub const SLIDES: Nest = nest("matmul", 189, &[("n", 139_233.0)]);
/// Kernels that are limited by arithmetic, which threads should speed up.
pub const THREADED: &[Nest] = &[
    nest("gemm", 1000, &[]),
    nest("matmul", 1000, &[]),
    nest("syrk", 1000, &[]),
    nest("covariance", 800, &[]),
    nest("distances", 2000, &[("p", 128.0)]),
    nest("min_plus", 700, &[]),
    nest("convolve", 2000, &[("size", 7.0)]),
    nest("conv_layer", 112, &[("channels", 64.0)]),
];

impl Nest {
    /// Its sizes, each cut down to `most`.
    pub fn recipe(&self, most: usize) -> Recipe {
        let recipe = Recipe::new(self.size.min(most), 0).data(Data::Small);
        self.set.iter().fold(recipe, |recipe, (name, value)| recipe.set(name, value.min(most as f64)))
    }

    pub fn case<'a>(&self, function: &'a Function, most: usize) -> Case<'a> {
        let (size, recipe) = (self.size.min(most), self.recipe(most));
        let mut case = function.case(&recipe).unwrap_or_else(|refusal| panic!("{}: {refusal}", self.name));
        if let Some(matrix) = self.dominant {
            let mut values = case.arguments.slice(matrix).values();
            values.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal += size as f64);
            case.arguments.set_slice(matrix, &values);
        }
        case
    }
}
