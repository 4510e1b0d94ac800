std: false
include_dirs: c/include
defines: {GAIN: 3}
kernels:
  product: {source: c/dense.c, variants: {product_fast: {}}}
  blur:
    source: c/dense.c
    variants:
      blur_channel:
        transforms:
          - stride: {buffers: [src, dst], value: 3}
          - blockstride_2d: {buffers: [src, dst], name: pitch}
          - prescale: {buffers: src, value: 1/255}
          - postscale: {buffers: dst, value: 255}
          - convert: {buffers: [src, dst], to: u8}
  waves: {source: c/library.c, variants: {waves_everywhere: {libm: builtin}}}
  heaviest: {source: c/library.c}
  mixed: {source: c/library.c}
  narrow_sums: {source: c/dense.c, variants: {narrow_sums_fast: {}}}
  narrow_bytes: {source: c/narrow.c, variants: {narrow_bytes_fast: {}}}
  narrow_shorts: {source: c/narrow.c, variants: {narrow_shorts_fast: {}}}
  edges: {source: c/stages.c, variants: {edges_fast: {scratch: true, temporary: [across]}}}
  picked: {source: c/stages.c}
handles:
  Echo:
    source: c/stages.c
    new: echo_create
    methods:
      process: {function: echo_process}
