kernels:
  sum:
    source: ../../kernels/classic/sum.c
    variants:
      sum_fast: {}
  tone:
    source: ../../kernels/classic/pointwise.c
    variants:
      tone_fast: {}
      tone_strided: {transforms: [stride: [src, dst]]}
      tone_window: {transforms: [blockstride_2d: [src, dst]]}
      tone_bytes:
        transforms: [blockstride_2d: [src, dst], prescale: src, postscale: dst, convert: {buffers: [src, dst], to: u8}]
  dot:
    source: ../../kernels/blas/level1.c
    variants:
      dot_fast: {}
  matvec:
    source: ../../kernels/classic/matvec.c
    variants:
      matvec_fast: {}
