# Kernels whose time goes into math functions.
kernels:
  gelu:
    source: tuned.c
    variants:
      gelu_fast: {math: fast}
      gelu_exact: {libm: builtin}
  softmax:
    source: tuned.c
    variants:
      softmax_fast: {math: fast}
      softmax_exact: {libm: builtin}
  option_prices:
    source: tuned.c
    variants:
      option_prices_fast: {math: fast}
      option_prices_exact: {libm: builtin}
  to_polar:
    source: tuned.c
    variants:
      to_polar_fast: {math: fast}
      to_polar_exact: {libm: builtin}
  gamma_curve:
    source: tuned.c
    variants:
      gamma_curve_fast: {math: fast}
      gamma_curve_exact: {libm: builtin}
  chirp:
    source: tuned.c
    variants:
      chirp_fast: {math: fast}
      chirp_exact: {libm: builtin}
