kernels:
  block_difference:
    source: video.c
  add_residuals:
    source: video.c
  half_pixel:
    source: video.c
  dequantise:
    source: video.c
  yuv_to_rgb:
    source: video.c
  unfilter:
    source: lossless.c
    sizes: {depth: 3, method: 4}
  checksum:
    source: lossless.c
  expand_runs:
    source: lossless.c
    sizes: {room: 100000}
  unpack_bits:
    source: lossless.c
    sizes: {width: 5}
  decode_adaptive:
    source: lossless.c
  restore_signal:
    source: lossless.c
    sizes: {order: 8}
  sad16:
    source: sse.c
    sizes: {a_stride: 48, b_stride: 16}
  add_clamped:
    source: sse.c
