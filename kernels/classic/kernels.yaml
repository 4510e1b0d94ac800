# One kernel of each classic kind: pointwise, two-pass, stencil, reduction, scan, SSE, recursive and FFT.
kernels:
  tone:
    source: pointwise.c
    variants:
      tone_window:
        transforms:
          - blockstride_2d: [src, dst]
          - prescale: {buffers: src, value: 1/255}
          - postscale: {buffers: dst, value: 255}
          - convert: {buffers: [src, dst], to: u8}
  filter3x3:
    source: filter.c
    variants:
      filter3x3_channel:
        transforms:
          - blockstride_2d: [src, dst]
          - stride: {buffers: [src, dst], value: 3}
          - convert: {buffers: [src, dst], to: u8}
  filter5x5:
    source: filter.c
    variants:
      filter5x5_in_place:
        transforms:
          - in_place: [src, dst]
  contrast:
    source: contrast.c
    variants:
      contrast_strided:
        transforms:
          - stride: src
  sum:
    source: sum.c
    variants:
      sum_weighted:
        transforms:
          - prescale_vector: x
  prefix_sum:
    source: sum.c
    variants:
      prefix_sum_scaled:
        transforms:
          - prescale: x
          - postscale: x
  matvec:
    source: matvec.c
    variants:
      matvec_transposed:
        transforms:
          - stride: a
          - blockstride_2d: {buffers: a, pitch: 1}
  sse_contrast:
    source: sse.c
    variants:
      sse_contrast_blocks:
        transforms:
          - blockstride: [src, dst]
  sse_matvec:
    source: sse.c
    variants:
      sse_matvec_scaled:
        transforms:
          - prescale: a
          - postscale_vector: y
  recursive_sum:
    source: recursive.c
    variants:
      recursive_sum_permuted:
        transforms:
          - permute: x
  merge_sort:
    source: recursive.c
    variants:
      merge_sort_column:
        transforms:
          - stride: x
  fft:
    source: fft.c
    sizes: {bits: 7}
    variants:
      fft_shuffled:
        transforms:
          - permute: {buffers: y, group: 2}
  fft_1m:
    source: fft.c
    variants:
      fft_1m_normalised:
        transforms:
          - postscale: {buffers: y, value: 1/1024}
