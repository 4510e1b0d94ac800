//! Transforms of a fixed size as a code generator emits them: no loop, one operation a statement.
//!
//! Each function returns the C source of `void NAME(const double *x, double *y)`.

use std::f64::consts::PI;

/// Statements in single-assignment form.
#[derive(Default)]
struct Code(Vec<String>);

impl Code {
    /// Names a value of C type `ty`.
    fn bind(&mut self, ty: &str, value: String) -> String {
        let name = format!("t{}", self.0.len());
        self.0.push(format!("    {ty} {name} = {value};\n"));
        name
    }

    fn scalar(&mut self, value: String) -> String {
        self.bind("double", value)
    }

    fn packed(&mut self, value: String) -> String {
        self.bind("__m128d", value)
    }

    fn statement(&mut self, text: String) {
        self.0.push(format!("    {text};\n"));
    }

    fn function(self, name: &str) -> String {
        format!("void {name}(const double *x, double *y)\n{{\n{}}}\n", self.0.concat())
    }
}

/// The sum and difference of `a` and of `b` turned by an angle.
type Butterfly<V> = fn(&mut Code, &V, &V, f64) -> (V, V);

/// Radix 2 by decimation in time, of the `n` inputs at `first`, `first + step` and so on.
fn decimate<V>(
    code: &mut Code,
    (n, first, step): (usize, usize, usize),
    load: fn(&mut Code, usize) -> V,
    butterfly: Butterfly<V>,
) -> Vec<V> {
    if n == 1 {
        return vec![load(code, first)];
    }
    let even = decimate(code, (n / 2, first, 2 * step), load, butterfly);
    let odd = decimate(code, (n / 2, first + step, 2 * step), load, butterfly);
    let (mut low, high): (Vec<V>, Vec<V>) =
        (0..n / 2).map(|k| butterfly(code, &even[k], &odd[k], -2.0 * PI * k as f64 / n as f64)).unzip();
    low.extend(high);
    low
}

/// The Fourier transform of `n` interleaved complex values, for a power of two.
pub fn fft(name: &str, n: usize) -> String {
    let load = |code: &mut Code, i: usize| [2 * i, 2 * i + 1].map(|at| code.scalar(format!("x[{at}]")));
    let butterfly: Butterfly<[String; 2]> = |code, a, [re, im], angle| {
        let (sin, cos) = angle.sin_cos();
        let b = if angle == 0.0 {
            [re.clone(), im.clone()]
        } else {
            [format!("{cos:?} * {re} - {sin:?} * {im}"), format!("{sin:?} * {re} + {cos:?} * {im}")]
                .map(|value| code.scalar(value))
        };
        let mut combine = |sign| [0, 1].map(|part| code.scalar(format!("{} {sign} {}", a[part], b[part])));
        (combine('+'), combine('-'))
    };
    let mut code = Code::default();
    for (at, value) in decimate(&mut code, (n, 0, 1), load, butterfly).iter().flatten().enumerate() {
        code.statement(format!("*(y + {at}) = {value}"));
    }
    code.function(name)
}

/// The same, with one complex value in each SSE2 register. It takes aligned arrays.
pub fn sse_fft(name: &str, n: usize) -> String {
    let load = |code: &mut Code, i: usize| code.packed(format!("_mm_load_pd(x + {})", 2 * i));
    let butterfly: Butterfly<String> = |code, a, b, angle| {
        let (sin, cos) = angle.sin_cos();
        let b = if angle == 0.0 {
            b.clone()
        } else {
            let swapped = code.packed(format!("_mm_shuffle_pd({b}, {b}, _MM_SHUFFLE2(0, 1))"));
            let along = code.packed(format!("_mm_mul_pd(_mm_set1_pd({cos:?}), {b})"));
            let across = code.packed(format!("_mm_mul_pd(_mm_set_pd({sin:?}, {:?}), {swapped})", -sin));
            code.packed(format!("_mm_add_pd({along}, {across})"))
        };
        (code.packed(format!("_mm_add_pd({a}, {b})")), code.packed(format!("_mm_sub_pd({a}, {b})")))
    };
    let mut code = Code::default();
    for (i, value) in decimate(&mut code, (n, 0, 1), load, butterfly).iter().enumerate() {
        code.statement(format!("_mm_store_pd(y + {}, {value})", 2 * i));
    }
    format!("#include <emmintrin.h>\n\n{}", code.function(name))
}

/// The unscaled cosine transform (DCT-II) of `n` values.
pub fn dct(name: &str, n: usize) -> String {
    let mut code = Code::default();
    let inputs: Vec<String> = (0..n).map(|i| code.scalar(format!("x[{i}]"))).collect();
    for (at, value) in cosine_transform(&mut code, &inputs).iter().enumerate() {
        code.statement(format!("y[{at}] = {value}"));
    }
    code.function(name)
}

/// An even length folds into two transforms of half the length; an odd one is summed directly.
fn cosine_transform(code: &mut Code, x: &[String]) -> Vec<String> {
    let n = x.len();
    let cosine = |i: usize, k: usize| (PI * (i as f64 + 0.5) * k as f64 / n as f64).cos();
    if n % 2 == 1 {
        let row =
            |k| (0..n).map(|i| format!("{:?} * {}", cosine(i, k), x[i])).collect::<Vec<_>>().join(" + ");
        return (0..n).map(|k| code.scalar(row(k))).collect();
    }
    let sums: Vec<String> = (0..n / 2).map(|i| code.scalar(format!("{} + {}", x[i], x[n - 1 - i]))).collect();
    let differences: Vec<String> = (0..n / 2)
        .map(|i| code.scalar(format!("({} - {}) * {:?}", x[i], x[n - 1 - i], 0.5 / cosine(i, 1))))
        .collect();
    let (even, odd) = (cosine_transform(code, &sums), cosine_transform(code, &differences));
    let pair = |k: usize| match odd.get(k + 1) {
        Some(next) => [even[k].clone(), code.scalar(format!("{} + {next}", odd[k]))],
        None => [even[k].clone(), odd[k].clone()],
    };
    (0..n / 2).flat_map(pair).collect()
}
