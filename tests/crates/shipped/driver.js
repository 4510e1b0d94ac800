// With no imports, a module that needs a C library cannot be instantiated.
const wasm = new WebAssembly.Module(require("fs").readFileSync(process.argv[2]));
const { digest } = new WebAssembly.Instance(wasm, {}).exports;
for (let position = 0, value; (value = digest(position)) >= 0; position++) console.log(value);
