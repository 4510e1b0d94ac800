//! What `loops: auto` is compared with: other compilers, OpenBLAS, and the CPU's own limit.

use std::time::Duration;

use benchmarks::harness::{Compiled, Peer, race};
use locality_core::interface::CFile;
use locality_core::target::Isa;

const COMPILERS: [(&str, &str, &str); 4] = [
    ("gcc -O3", "gcc", "-O3"),
    ("gcc native", "gcc", "-O3 -march=native"),
    ("clang native", "clang", "-O3 -march=native"),
    (POLLY, "clang", "-O3 -march=native -mllvm -polly"),
];
pub const POLLY: &str = "Polly";

/// `matmul(m, n, p, a, b, c)` in the convention of generated code.
const OPENBLAS: &str = "
void cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
void openblas_set_num_threads(int);
typedef union { float *p; long long i; } word;
int matmul(void *context, const word *words) {
    int m = words[0].i, n = words[1].i, p = words[2].i;
    enum { ROW_MAJOR = 101, AS_IS = 111 };
    openblas_set_num_threads(1);
    cblas_sgemm(ROW_MAJOR, AS_IS, AS_IS, m, n, p, 1, words[3].p, p, words[5].p, n, 1, words[7].p, n);
    return 0;
}";

/// Twelve chains, in each of which a multiplication feeds an addition.
const PEAK: &str = "
typedef float vector __attribute__((vector_size(BYTES)));
void peak(long rounds) {
    vector sums[12] = {0}, a = {0}, b = {0};
    for (long round = 0; round < rounds; round++)
        _Pragma(\"GCC unroll 12\") for (int k = 0; k < 12; k++) {
            __asm__ volatile(\"\" : \"+v\"(a));
            sums[k] += a * b;
        }
    _Pragma(\"GCC unroll 12\") for (int k = 0; k < 12; k++) __asm__ volatile(\"\" : : \"v\"(sums[k]));
}";

/// The compilers that this machine has, and the names of those that it lacks.
pub fn compilers() -> (Vec<(&'static str, Peer)>, Vec<&'static str>) {
    let found = COMPILERS.map(|(name, family, flags)| Ok((name, find(family, flags).ok_or(name)?)));
    let missing = found.iter().filter_map(|peer| peer.as_ref().err().copied()).collect();
    (found.into_iter().flatten().collect(), missing)
}

fn find(family: &str, flags: &str) -> Option<Peer> {
    Peer::first_of(family, flags, &benchmarks::cache())
}

/// The function `name` of `text`, which has the type `F`.
fn load<F: Copy>(peer: &Peer, text: &str, name: &str) -> F {
    let file = CFile { name: format!("{name}.c"), text: text.to_owned(), flags: Vec::new() };
    benchmarks::built(peer.load(&[file], name))
}

/// OpenBLAS on one thread, with the signature of `matmul`.
pub fn openblas(isa: Isa) -> Option<Compiled> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
    // On a CPU newer than itself it would fall back to narrower vectors than ours.
    let cores = [(Isa::Sse2, "Nehalem"), (Isa::Avx2, "Haswell"), (Isa::Avx512, "SkylakeX")];
    for (_, core) in cores.into_iter().filter(|(own, _)| *own == isa) {
        // SAFETY: no other thread is running.
        unsafe { std::env::set_var("OPENBLAS_CORETYPE", core) };
    }
    // SAFETY: it is the system's OpenBLAS, which is made to be loaded.
    std::mem::forget(unsafe { Library::open(Some("libopenblas.so.0"), RTLD_NOW | RTLD_GLOBAL) }.ok()?);
    Some(load(&find("gcc", "-O3")?, OPENBLAS, "matmul"))
}

/// Operations on floats a second without fused multiply-add, in vectors of `bytes`.
pub fn peak(bytes: u32) -> Option<f64> {
    const ROUNDS: i64 = 100_000;
    let flags = format!("-O2 -march=native -ffp-contract=off -frounding-math -DBYTES={bytes}");
    let peer = find("gcc", &flags).filter(|_| cfg!(target_arch = "x86_64"))?;
    let function: unsafe extern "C" fn(i64) = load(&peer, PEAK, "peak");
    // SAFETY: it touches no memory.
    let seconds = race(&mut [&mut || unsafe { function(ROUNDS) }], Duration::from_millis(100))[0];
    Some((ROUNDS * 12 * 2 * i64::from(bytes / 4)) as f64 / seconds)
}
