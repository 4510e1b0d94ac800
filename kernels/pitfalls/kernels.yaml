kernels:
  double_all:
    source: simd.c
  square_aligned:
    source: simd.c
  maximum:
    source: lengths.c
  negate:
    source: lengths.c
  strided_sum:
    source: lengths.c
  fill:
    source: lengths.c
  embed:
    source: lengths.c
  box_blur:
    source: lengths.c
    sizes: {radius: 2}
  slopes:
    source: lengths.c
  grey_to_colour:
    source: lengths.c
    sizes: {step: 3}
  smooth_clamped:
    source: lengths.c
  smooth_guarded:
    source: lengths.c
