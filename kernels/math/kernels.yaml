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
  normal_pairs:
    source: fresh.c
    variants:
      normal_pairs_fast: {math: fast}
      normal_pairs_exact: {libm: builtin}
  distances_on_earth:
    source: fresh.c
    variants:
      distances_on_earth_fast: {math: fast}
      distances_on_earth_exact: {libm: builtin}
  logistic_loss:
    source: fresh.c
    variants:
      logistic_loss_fast: {math: fast}
      logistic_loss_exact: {libm: builtin}
  lstm_cell:
    source: fresh.c
    variants:
      lstm_cell_fast: {math: fast}
      lstm_cell_exact: {libm: builtin}
  compressor:
    source: fresh.c
    variants:
      compressor_fast: {math: fast}
      compressor_exact: {libm: builtin}
  screened_energy:
    source: fresh.c
    variants:
      screened_energy_fast: {math: fast}
      screened_energy_exact: {libm: builtin}
