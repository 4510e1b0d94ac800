kernels:
  blur:
    source: blur.c
    variants:
      blur_window:
        transforms:
          - blockstride_2d: [src, dst]
          - prescale: src
          - postscale: {buffers: dst, value: 255.0}
          - convert: {buffers: [src, dst], to: u8}
  product:
    source: product.c
    variants:
      product_fast: {}
  axpy:
    source: axpy.c
    variants:
      axpy_fast: {}
