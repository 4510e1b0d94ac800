//! The kernels, views and sizes that are timed.

use benchmarks::harness::Recipe;
use clap::ValueEnum;

pub struct Kernel {
    pub name: &'static str,
    /// Under `kernels/`.
    source: &'static str,
    /// The buffers that are viewed. One may be in both lists.
    reads: &'static [&'static str],
    writes: &'static [&'static str],
    /// Whether its subscripts show a row length.
    has_rows: bool,
    /// Its size parameters in cache, and far past the last level.
    sizes: &'static [(&'static str, [u32; 2])],
}

const FLOAT_IMAGE: &[(&str, [u32; 2])] = &[("w", [120, 3200]), ("h", [100, 3200])];
const DOUBLE_IMAGE: &[(&str, [u32; 2])] = &[("w", [120, 3200]), ("h", [50, 1600])];
const MATRIX: &[(&str, [u32; 2])] = &[("cols", [120, 3200]), ("rows", [100, 6400])];
const FLOATS: &[(&str, [u32; 2])] = &[("n", [12_000, 10_000_000])];
const DOUBLES: &[(&str, [u32; 2])] = &[("n", [6_000, 10_000_000])];

const fn image(name: &'static str, source: &'static str, sizes: &'static [(&str, [u32; 2])]) -> Kernel {
    Kernel { name, source, reads: &["src"], writes: &["dst"], has_rows: true, sizes }
}

const fn matrix(name: &'static str, source: &'static str) -> Kernel {
    Kernel { name, source, reads: &["a"], writes: &[], has_rows: true, sizes: MATRIX }
}

const fn reduction(name: &'static str, source: &'static str, sizes: &'static [(&str, [u32; 2])]) -> Kernel {
    Kernel { name, source, reads: &["x"], writes: &[], has_rows: false, sizes }
}

pub const CLASSIC: &[Kernel] = &[
    image("tone", "classic/pointwise.c", FLOAT_IMAGE),
    image("contrast", "classic/contrast.c", DOUBLE_IMAGE),
    image("filter3x3", "classic/filter.c", FLOAT_IMAGE),
    image("filter5x5", "classic/filter.c", FLOAT_IMAGE),
    reduction("sum", "classic/sum.c", DOUBLES),
    Kernel { writes: &["x"], ..reduction("prefix_sum", "classic/sum.c", DOUBLES) },
    matrix("matvec", "classic/matvec.c"),
    image("sse_contrast", "classic/sse.c", DOUBLE_IMAGE),
    matrix("sse_matvec", "classic/sse.c"),
    reduction("recursive_sum", "classic/recursive.c", DOUBLES),
    Kernel { writes: &["x"], ..reduction("merge_sort", "classic/recursive.c", &[("n", [4_000, 500_000])]) },
    Kernel { writes: &["y"], ..reduction("fft", "classic/fft.c", &[("bits", [11, 20])]) },
];

/// Kernels in other styles, which show whether the gains carry over.
pub const FRESH: &[Kernel] = &[
    image("sobel", "fresh/image.c", FLOAT_IMAGE),
    image("erode", "fresh/image.c", FLOAT_IMAGE),
    image("halve", "fresh/image.c", FLOAT_IMAGE),
    Kernel {
        writes: &["y"],
        ..reduction("fir", "fresh/signal.c", &[("n", [12_000, 10_000_000]), ("count", [12, 12])])
    },
    Kernel { writes: &["x"], ..reduction("normalise_peak", "fresh/signal.c", FLOATS) },
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum View {
    Scale,
    VectorScale,
    Stride,
    Permute,
    Blockstride,
    Window,
    #[value(name = "u8_window")]
    ByteWindow,
}

impl View {
    pub const ALL: [View; 7] = [
        View::Scale,
        View::VectorScale,
        View::Stride,
        View::Permute,
        View::Blockstride,
        View::Window,
        View::ByteWindow,
    ];

    pub fn name(self) -> &'static str {
        match self {
            View::Scale => "scale",
            View::VectorScale => "vector_scale",
            View::Stride => "stride",
            View::Permute => "permute",
            View::Blockstride => "blockstride",
            View::Window => "window",
            View::ByteWindow => "u8_window",
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Size {
    Small,
    Large,
}

impl Size {
    pub fn name(self) -> &'static str {
        if self == Size::Small { "small" } else { "large" }
    }
}

/// The rows of a kernel that has none of its own.
const FLAT_WIDTH: u32 = 1000;
pub const STRIDE: u32 = 3;
const BLOCK: u32 = 200;
/// What a pitch adds to a block or row.
pub const GAP: u32 = 56;

impl Kernel {
    pub fn variant(&self, view: View) -> String {
        format!("{}_{}", self.name, view.name())
    }

    /// Whether the kernel reads back what it wrote to a viewed buffer, which the thesis cannot scale.
    pub fn rereads(&self) -> bool {
        ["prefix_sum", "merge_sort", "fft"].contains(&self.name)
    }

    /// The kernel's entry of a manifest, with a variant for each of `views`.
    pub fn manifest(&self, views: &[View]) -> String {
        let source = locality_kernels::path(self.source);
        let variants = views.iter().map(|&view| {
            format!("      {}: {{transforms: [{}]}}\n", self.variant(view), self.transforms(view))
        });
        format!("  {}:\n    source: {source:?}\n    variants:\n{}", self.name, variants.collect::<String>())
    }

    fn transforms(&self, view: View) -> String {
        let mut all = [self.reads, self.writes].concat();
        all.dedup();
        let entry = |name: &str, buffers: &[&str], keys: &str| {
            (!buffers.is_empty()).then(|| format!("{{{name}: {{buffers: [{}]{keys}}}}}", buffers.join(", ")))
        };
        let width = if self.has_rows { String::new() } else { format!(", width: {FLAT_WIDTH}") };
        let window = entry("blockstride_2d", &all, &format!(", name: pitch{width}"));
        let entries = match view {
            View::Scale => vec![
                entry("prescale", self.reads, ", name: gain_in"),
                entry("postscale", self.writes, ", name: gain_out"),
            ],
            View::VectorScale => {
                vec![entry("prescale_vector", self.reads, ""), entry("postscale_vector", self.writes, "")]
            }
            View::Stride => vec![entry("stride", &all, ", name: stride")],
            View::Permute => all.iter().map(|buffer| entry("permute", &[buffer], "")).collect(),
            View::Blockstride => vec![entry("blockstride", &all, ", name: blocks")],
            View::Window => vec![window],
            View::ByteWindow => vec![
                window,
                entry("prescale", self.reads, ", value: 1/255"),
                entry("postscale", self.writes, ", value: 255"),
                entry("convert", &all, ", to: u8"),
            ],
        };
        entries.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// The value of one size parameter.
    pub fn size(&self, position: usize, size: Size) -> u32 {
        self.sizes[position].1[usize::from(size == Size::Large)]
    }

    pub fn recipe(&self, size: Size) -> Recipe {
        let row = if self.has_rows { self.size(0, size) } else { FLAT_WIDTH };
        let views = Recipe::new(0, 0)
            .set("gain_in", 0.5)
            .set("gain_out", 2)
            .set("stride", STRIDE)
            .set("blocks_block", BLOCK)
            .set("blocks_pitch", BLOCK + GAP)
            .set("pitch", row + GAP);
        self.sizes
            .iter()
            .enumerate()
            .fold(views, |recipe, (position, (name, _))| recipe.set(name, self.size(position, size)))
    }
}
