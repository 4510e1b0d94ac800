kernels:
  sum:
    source: ../../kernels/classic/sum.c
    variants:
      sum_fast: {}
  tone:
    source: ../../kernels/classic/pointwise.c
    variants:
      tone_fast: {}
  dot:
    source: ../../kernels/blas/level1.c
    variants:
      dot_fast: {}
  matvec:
    source: ../../kernels/classic/matvec.c
    variants:
      matvec_fast: {}
