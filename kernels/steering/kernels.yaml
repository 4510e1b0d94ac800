# One kernel for each kind in table 1 of Stanca et al.
kernels:
  edge: {source: images.c, variants: {edge_steered: {loops: steer}}}
  flatten: {source: images.c, variants: {flatten_steered: {loops: steer}}}
  smooth: {source: images.c, variants: {smooth_steered: {loops: steer}}}
  matmul: {source: solvers.c, variants: {matmul_steered: {loops: steer}}}
  tridiagonal: {source: solvers.c, variants: {tridiagonal_steered: {loops: steer}}}
  weather: {source: solvers.c, variants: {weather_steered: {loops: steer}}}
  perturb: {source: solvers.c, variants: {perturb_steered: {loops: steer}}}
  climate: {source: solvers.c, variants: {climate_steered: {loops: steer}}}
  hydro: {source: solvers.c, variants: {hydro_steered: {loops: steer}}}
  wave: {source: solvers.c, variants: {wave_steered: {loops: steer}}}
