kernels:
  mix:
    source: mix.c
    variants:
      mix_fast: {}
