"""The pipelines of kernels/pipelines in Halide, for `cargo run --bin pipelines`.

    pipelines.py FOLDER ISA NAME...

writes NAME_hand.o and NAME_auto.o into FOLDER: one with a schedule of line buffers that is written
here, and one with the schedule that Halide's autoscheduler finds. Each defines a function of that
name which takes the input, the output and then any scalars. `runtime.o` is Halide's runtime.
"""

import os
import sys

import halide as hl

WIDTH, HEIGHT = 2560, 1536
FEATURES = {"sse2": "", "avx2": "-avx2-fma-f16c-avx-sse41", "avx512": "-avx512_skylake-avx512-avx2-fma-f16c-avx-sse41"}
x, y = hl.Var("x"), hl.Var("y")


def stage(value):
    func = hl.Func()
    func[x, y] = value
    return func


def total(terms):
    first, *rest = terms
    return sum(rest, first)


class Pipeline:
    """`buffered` are the stages that get a line buffer in the schedule by hand. The others are inlined."""

    def __init__(self, image, out, buffered, scalars=(), lanes=2):
        self.image, self.out, self.buffered, self.scalars, self.lanes = image, out, buffered, list(scalars), lanes

    def by_hand(self, target):
        def vectorise(func):
            func.vectorize(x, self.lanes * target.natural_vector_size(func.type()))

        vectorise(self.out)
        for func in self.buffered:
            vectorise(func.store_root().compute_at(self.out, y))


def unsharp():
    image, amount = hl.ImageParam(hl.Float(32), 2), hl.Param(hl.Float(32))
    taps = list(zip(range(-2, 3), [0.0625, 0.25, 0.375, 0.25, 0.0625]))
    edge = hl.BoundaryConditions.repeat_edge(image)
    across = stage(total([tap * edge[x + k, y] for k, tap in taps]))
    blurred = stage(total([tap * across[x, y + k] for k, tap in taps]))
    amount.set_estimate(1.0)
    return Pipeline(image, stage(image[x, y] + amount * (image[x, y] - blurred[x, y])), [across], [amount])


def harris():
    image = hl.ImageParam(hl.Float(32), 2)
    p = hl.BoundaryConditions.repeat_edge(image)
    gx = stage((p[x + 1, y - 1] - p[x - 1, y - 1]) + 2 * (p[x + 1, y] - p[x - 1, y]) + (p[x + 1, y + 1] - p[x - 1, y + 1]))
    gy = stage((p[x - 1, y + 1] - p[x - 1, y - 1]) + 2 * (p[x, y + 1] - p[x, y - 1]) + (p[x + 1, y + 1] - p[x + 1, y - 1]))
    products = [stage(f[x, y] * g[x, y]) for f, g in [(gx, gx), (gy, gy), (gx, gy)]]
    a, b, c = (total([f[x + dx, y + dy] for dy in (-1, 0, 1) for dx in (-1, 0, 1)]) for f in products)
    return Pipeline(image, stage(a * b - c * c - hl.f32(0.04) * (a + b) * (a + b)), [gx, gy], lanes=1)


def outline():
    image = hl.ImageParam(hl.UInt(8), 2)
    column, row = hl.clamp(hl.likely(x), 0, image.width() / 3 - 1), hl.clamp(hl.likely(y), 0, image.height() - 1)
    red, green, blue = (hl.u16(image[3 * column + channel, row]) for channel in range(3))
    grey = stage(hl.u8((54 * red + 183 * green + 19 * blue) >> 8))
    sums = stage(hl.u16(grey[x - 1, y]) + 2 * hl.u16(grey[x, y]) + hl.u16(grey[x + 1, y]))
    soft = stage(hl.u8((sums[x, y - 1] + 2 * sums[x, y] + sums[x, y + 1] + 8) >> 4))
    p = stage(hl.i16(soft[x, y]))
    across = 3 * (p[x + 1, y - 1] - p[x - 1, y - 1] + p[x + 1, y + 1] - p[x - 1, y + 1]) + 10 * (p[x + 1, y] - p[x - 1, y])
    down = 3 * (p[x - 1, y + 1] - p[x - 1, y - 1] + p[x + 1, y + 1] - p[x + 1, y - 1]) + 10 * (p[x, y + 1] - p[x, y - 1])
    return Pipeline(image, stage(hl.u8(hl.min((hl.abs(across) + hl.abs(down)) >> 2, 255))), [grey, sums, soft], lanes=1)


def detail():
    image = hl.ImageParam(hl.Float(32), 2)
    p = hl.BoundaryConditions.repeat_edge(image)
    low = stage(p[x, 2 * y - 1] + 2 * p[x, 2 * y] + p[x, 2 * y + 1])
    small = stage((low[2 * x - 1, y] + 2 * low[2 * x, y] + low[2 * x + 1, y]) / 16)
    wide = stage(0.5 * (small[x / 2, y] + small[(x + 1) / 2, y]))
    out = stage(image[x, y] - 0.5 * (wide[x, y / 2] + wide[x, (y + 1) / 2]))
    return Pipeline(image, out, [low, small, wide])


def opening():
    image = hl.ImageParam(hl.UInt(8), 2)
    passes = [stage(hl.BoundaryConditions.repeat_edge(image)[x, y])]
    for extreme in (hl.min, hl.max):
        passes.append(stage(extreme(*[passes[-1][x + k, y] for k in range(-2, 3)])))
        passes.append(stage(extreme(*[passes[-1][x, y + k] for k in range(-2, 3)])))
    return Pipeline(image, passes[-1], passes[:-1], lanes=1)


def normalise():
    image = hl.ImageParam(hl.Float(32), 2)
    p = hl.BoundaryConditions.repeat_edge(image)
    sums = stage(total([p[x + k, y] for k in range(-2, 3)]))
    squares = stage(total([p[x + k, y] * p[x + k, y] for k in range(-2, 3)]))
    mean, square = (total([f[x, y + k] for k in range(-2, 3)]) * hl.f32(0.04) for f in (sums, squares))
    out = stage((image[x, y] - mean) / hl.sqrt(hl.abs(square - mean * mean) + hl.f32(0.01)))
    return Pipeline(image, out, [sums, squares])


def band_pass():
    image = hl.ImageParam(hl.Float(32), 2)
    passes = [hl.BoundaryConditions.repeat_edge(image)]
    for dx, dy in [(1, 0), (0, 1)] * 2:
        p = passes[-1]
        passes.append(stage(0.25 * (p[x - dx, y - dy] + p[x + dx, y + dy]) + 0.5 * p[x, y]))
    return Pipeline(image, stage(passes[2][x, y] - passes[4][x, y]), passes[1:4])


def ridges():
    image = hl.ImageParam(hl.UInt(8), 2)
    p = hl.BoundaryConditions.repeat_edge(image)
    dx = stage(hl.abs(hl.i16(p[x + 1, y]) - hl.i16(p[x - 1, y])))
    dy = stage(hl.abs(hl.i16(p[x, y + 1]) - hl.i16(p[x, y - 1])))
    slope, is_level = stage(dx[x, y] + dy[x, y]), dx[x, y] > dy[x, y]
    before, after = (hl.select(is_level, hl.u16(slope[x + k, y]), hl.u16(slope[x, y + k])) for k in (-1, 1))
    return Pipeline(image, stage(hl.u8(hl.select((slope[x, y] > before) & (slope[x, y] >= after), 255, 0))), [slope])


def threshold():
    image = hl.ImageParam(hl.UInt(8), 2)
    p = hl.BoundaryConditions.repeat_edge(image)
    rows = stage(total([hl.u16(p[x + k, y]) for k in range(-3, 4)]))
    box = total([rows[x, y + k] for k in range(-3, 4)])
    return Pipeline(image, stage(hl.u8(hl.select((hl.u16(image[x, y]) + 4) * 49 < box, 255, 0))), [rows], lanes=1)


def despeckle():
    def middle(a, b, c):
        return hl.max(hl.min(a, b), hl.min(hl.max(a, b), c))

    image = hl.ImageParam(hl.UInt(8), 2)
    p = hl.BoundaryConditions.repeat_edge(image)
    columns = [stage(pick(*[p[x, y + k] for k in (-1, 0, 1)])) for pick in (hl.min, middle, hl.max)]
    median = middle(*[pick(*[f[x + k, y] for k in (-1, 0, 1)]) for pick, f in zip((hl.max, middle, hl.min), columns)])
    return Pipeline(image, stage(hl.select(hl.absd(image[x, y], median) > 2, median, image[x, y])), columns, lanes=1)


def diffuse():
    image = hl.ImageParam(hl.Float(32), 2)
    p = hl.BoundaryConditions.repeat_edge(image)
    east, south = stage(p[x + 1, y] - p[x, y]), stage(p[x, y + 1] - p[x, y])
    weight = stage(1 / (1 + east[x, y] * east[x, y] + south[x, y] * south[x, y]))
    flow = weight[x, y] * (east[x, y] + south[x, y]) - weight[x - 1, y] * east[x - 1, y] - weight[x, y - 1] * south[x, y - 1]
    return Pipeline(image, stage(image[x, y] + 0.25 * flow), [weight])


def bloom():
    image = hl.ImageParam(hl.Float(32), 2)
    passes = [stage(hl.max(hl.BoundaryConditions.repeat_edge(image)[x, y] - 0.5, 0))]
    for _ in range(2):
        window = [passes[-1][x + dx, y + dy] for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
        passes.append(stage(total(window) * hl.f32(1 / 9)))
    return Pipeline(image, stage(image[x, y] + 0.75 * passes[2][x, y]), passes[:2])


def half_pixel():
    def six_taps(a, b, c, d, e, f):
        return a + f - 5 * (b + e) + 20 * (c + d)

    image = hl.ImageParam(hl.UInt(8), 2)
    p = hl.BoundaryConditions.repeat_edge(image)
    across = stage(six_taps(*[hl.i16(p[x + k, y]) for k in range(-2, 4)]))
    centre = hl.u8_sat((six_taps(*[hl.i32(across[x, y + k]) for k in range(-2, 4)]) + 512) >> 10)
    return Pipeline(image, stage(hl.u8((hl.u16(image[x, y]) + hl.u16(centre) + 1) >> 1)), [across], lanes=1)


def crossings():
    image = hl.ImageParam(hl.UInt(8), 2)
    p = stage(hl.i16(hl.BoundaryConditions.repeat_edge(image)[x, y]))
    down = stage(p[x, y - 1] + 2 * p[x, y] + p[x, y + 1])
    s = stage(down[x - 1, y] + 2 * down[x, y] + down[x + 1, y])
    c = stage(s[x - 1, y] + s[x + 1, y] + s[x, y - 1] + s[x, y + 1] - 4 * s[x, y])
    changes = ((c[x, y] ^ c[x + 1, y]) < 0) | ((c[x, y] ^ c[x, y + 1]) < 0)
    return Pipeline(image, stage(hl.u8(hl.select(changes, 255, 0))), [down, s, c], lanes=1)


def relax():
    image = hl.ImageParam(hl.Float(32), 2)
    sweeps = [hl.BoundaryConditions.repeat_edge(image)]
    for _ in range(3):
        p = sweeps[-1]
        sweeps.append(stage(0.25 * (p[x - 1, y] + p[x + 1, y] + p[x, y - 1] + p[x, y + 1])))
    return Pipeline(image, sweeps[3], sweeps[1:3])


def steepness():
    image = hl.ImageParam(hl.Float(32), 2)
    p = hl.BoundaryConditions.repeat_edge(image)
    taps = list(zip(range(-3, 4), [0.03125, 0.109375, 0.21875, 0.28125, 0.21875, 0.109375, 0.03125]))
    down = stage(total([tap * p[x, y + k] for k, tap in taps]))
    smooth = stage(total([tap * down[x + k, y] for k, tap in taps]))
    dx, dy = smooth[x + 1, y] - smooth[x - 1, y], smooth[x, y + 1] - smooth[x, y - 1]
    return Pipeline(image, stage(hl.sqrt(dx * dx + dy * dy)), [down, smooth])


def main(folder, isa, *names):
    target = hl.Target(f"x86-64-linux{FEATURES[isa]}-no_asserts-no_bounds_query")
    hl.compile_standalone_runtime(os.path.join(folder, "runtime.o"), target)
    target = target.with_feature(hl.TargetFeature.NoRuntime)
    hl.load_plugin(os.path.join(hl.install_dir(), "lib64", "libautoschedule_adams2019.so"))
    for name in names:
        for schedule in ("hand", "auto"):
            own = globals()[name]()
            pipeline = hl.Pipeline(own.out)
            if schedule == "hand":
                own.by_hand(target)
            else:
                own.image.set_estimates([(0, WIDTH * (3 if name == "outline" else 1)), (0, HEIGHT)])
                own.out.set_estimates([(0, WIDTH), (0, HEIGHT)])
                pipeline.apply_autoscheduler(target, hl.AutoschedulerParams("Adams2019", {"parallelism": "1"}))
            symbol = f"{name}_{schedule}"
            pipeline.compile_to_object(os.path.join(folder, symbol + ".o"), [own.image, *own.scalars], symbol, target)


if __name__ == "__main__":
    main(*sys.argv[1:])
