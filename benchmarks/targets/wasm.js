// Times each pair of functions of `wasm.c` in turn, and takes the best of each.
const wasm = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync(process.argv[2])), {}).exports;

for (const name of ["product", "view"]) {
    const best = { plain: Infinity, generated: Infinity }, digests = new Set();
    for (let round = 0; round < 8; round++) {
        for (const form in best) {
            wasm.reset();
            const start = performance.now();
            if (wasm[`${name}_${form}`]()) throw new Error(`${name} failed`);
            best[form] = Math.min(best[form], performance.now() - start);
            digests.add(wasm.digest());
        }
    }
    if (digests.size != 1) throw new Error(`the results of ${name} differ`);
    const { plain, generated } = best;
    console.log(`${name} under node: ${generated.toFixed(2)} ms against ${plain.toFixed(2)} ms, ${(plain / generated).toFixed(1)}x`);
}
