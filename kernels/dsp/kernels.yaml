kernels:
  fir:
    source: filters.c
    sizes: {taps: 9}
  biquads:
    source: filters.c
    sizes: {stages: 3}
  echo:
    source: filters.c
    sizes: {position: 250}
  scale_q15:
    source: filters.c
    sizes: {gain: 23}
  autocorrelate:
    source: analysis.c
    sizes: {count: 9}
  levinson:
    source: analysis.c
    sizes: {order: 24}
  resample:
    source: analysis.c
  haar:
    source: analysis.c
  mix:
    source: analysis.c
  power_spectrum:
    source: analysis.c
  deinterleave:
    source: analysis.c
    sizes: {channels: 2}
  complex_product:
    source: sse.c
  split_stereo:
    source: sse.c
