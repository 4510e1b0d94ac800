//! What `loops: auto` is compared with: other compilers, OpenBLAS, and the CPU's own limit.

use std::time::Duration;

use benchmarks::harness::{Compiled, race};
use locality_build::tool::{Options, Toolchain};
use locality_core::interface::CFile;
use locality_core::ir::Scalar;
use locality_core::ir::{CType, ParamKind, Signature};
use locality_core::target::Isa;

const CLANG: &[&str] = &["clang-22", "clang"];
const NATIVE: &[&str] = &["-O3", "-march=native"];

/// Each with its default of fusing multiplications and additions where the CPU can.
const COMPILERS: [(&str, &[&str], &[&str]); 4] = [
    ("gcc -O3", &["gcc"], &["-O3"]),
    ("gcc native", &["gcc"], NATIVE),
    ("clang native", CLANG, NATIVE),
    (POLLY, CLANG, &["-O3", "-march=native", "-mllvm", "-polly"]),
];
pub const POLLY: &str = "Polly";

const OPENBLAS: &str = "
void cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
void openblas_set_num_threads(int);
void matmul(int m, int n, int p, const float *a, const float *b, float *c) {
    enum { ROW_MAJOR = 101, AS_IS = 111 };
    openblas_set_num_threads(1);
    cblas_sgemm(ROW_MAJOR, AS_IS, AS_IS, m, n, p, 1, a, p, b, n, 1, c, n);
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

pub struct Peer {
    pub name: &'static str,
    toolchain: Toolchain,
    flags: Vec<String>,
}

/// The compilers that this machine has, and the names of those that it lacks.
pub fn compilers() -> (Vec<Peer>, Vec<&'static str>) {
    let found = COMPILERS.map(|(name, programs, flags)| Peer::find(name, programs, flags).ok_or(name));
    let missing = found.iter().filter_map(|peer| peer.as_ref().err().copied()).collect();
    (found.into_iter().flatten().collect(), missing)
}

impl Peer {
    fn find(name: &'static str, programs: &[&str], flags: &[&str]) -> Option<Peer> {
        programs.iter().find_map(|program| {
            let options = Options { compiler: Some(program.into()), ..Options::default() };
            let toolchain = Toolchain::find(&options, &benchmarks::cache()).ok()?;
            let peer = Peer { name, toolchain, flags: flags.iter().map(|flag| flag.to_string()).collect() };
            peer.toolchain.compile(&peer.file("int probe;")).is_ok().then_some(peer)
        })
    }

    fn file(&self, text: &str) -> CFile {
        CFile { name: "peer.c".to_owned(), text: text.to_owned(), flags: self.flags.clone() }
    }

    /// A function of these sources. Its library stays loaded for good.
    fn load<F: Copy>(&self, sources: &[&str], symbol: &str) -> F {
        let objects = sources.iter().map(|text| benchmarks::built(self.toolchain.compile(&self.file(text))));
        let path = benchmarks::built(self.toolchain.link_shared(&objects.collect::<Vec<_>>()));
        // SAFETY: nothing in it runs on loading, and each caller names the type that it wrote.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(path).expect("a peer loads")));
            *library.get::<F>(symbol.as_bytes()).expect("a peer has its function")
        }
    }

    /// The function `name` of `source`, in the calling convention of generated code.
    pub fn kernel(&self, source: &str, name: &str, signature: &Signature) -> Compiled {
        let (mut types, mut values, mut word) = (Vec::new(), Vec::new(), 0);
        for param in &signature.params {
            let (ty, field, words) = match param.kind {
                ParamKind::Value(CType::Scalar(Scalar::F32)) => ("float", "f", 1),
                ParamKind::Value(CType::Scalar(Scalar::F64)) => ("double", "d", 1),
                ParamKind::Value(CType::Scalar(Scalar::I32)) => ("int", "i", 1),
                ParamKind::Value(_) => ("long", "i", 1),
                _ => ("void *", "p", 2),
            };
            types.push(ty);
            values.push(format!("words[{word}].{field}"));
            word += words;
        }
        let caller = format!(
            "typedef union {{ void *p; long i; float f; double d; }} word;\nvoid {name}({});\n\
             int call(void *context, const word *words) {{ {name}({}); return 0; }}\n",
            types.join(", "),
            values.join(", ")
        );
        self.load(&[source, &caller], "call")
    }

    /// OpenBLAS on one thread, with the signature of `matmul`.
    pub fn openblas(&self, signature: &Signature, isa: Isa) -> Option<Compiled> {
        use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
        // On a CPU newer than itself it would fall back to narrower vectors than ours.
        let cores = [(Isa::Sse2, "Nehalem"), (Isa::Avx2, "Haswell"), (Isa::Avx512, "SkylakeX")];
        for (_, core) in cores.into_iter().filter(|(own, _)| *own == isa) {
            // SAFETY: no other thread is running.
            unsafe { std::env::set_var("OPENBLAS_CORETYPE", core) };
        }
        // SAFETY: it is the system's OpenBLAS, which is made to be loaded.
        std::mem::forget(unsafe { Library::open(Some("libopenblas.so.0"), RTLD_NOW | RTLD_GLOBAL) }.ok()?);
        Some(self.kernel(OPENBLAS, "matmul", signature))
    }
}

/// Operations on floats a second without fused multiply-add, in vectors of `bytes`.
pub fn peak(bytes: u32) -> Option<f64> {
    const ROUNDS: i64 = 100_000;
    let flags = ["-O2", "-march=native", "-ffp-contract=off", "-frounding-math", &format!("-DBYTES={bytes}")];
    let peer = Peer::find("peak", &["gcc"], &flags).filter(|_| cfg!(target_arch = "x86_64"))?;
    let function: unsafe extern "C" fn(i64) = peer.load(&[PEAK], "peak");
    // SAFETY: it touches no memory.
    let seconds = race(&mut [&mut || unsafe { function(ROUNDS) }], Duration::from_millis(100))[0];
    Some((ROUNDS * 12 * 2 * i64::from(bytes / 4)) as f64 / seconds)
}
