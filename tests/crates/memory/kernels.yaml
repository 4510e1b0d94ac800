kernels:
  product:
    source: kernels.c
    variants:
      product_kept: {scratch: true}
      product_parallel: {scratch: true, threads: true}
  cascade:
    source: kernels.c
    variants:
      cascade_left:
        scratch: true
        transforms:
          - stride: {buffers: [src, dst], value: 2}
          - convert: {buffers: [src, dst], to: i16}
  juggle: {source: kernels.c, variants: {juggle_kept: {scratch: true}}}
  depth: {source: kernels.c}
  large_locals: {source: kernels.c}
  smaller_local: {source: kernels.c, variants: {smaller_local_fast: {}}}
