# yaml-language-server: $schema=../locality-build/kernels.schema.json
kernels:
  blur:
    source: c/blur.c
    variants:
      # One colour channel of a rectangle of an 8-bit RGB image, where it lies.
      blur_channel:
        transforms:
          - stride: {buffers: [src, dst], value: 3}
          - blockstride_2d: {buffers: [src, dst], name: pitch}
          - prescale: {buffers: src, value: 1/255}
          - postscale: {buffers: dst, value: 255}
          - convert: {buffers: [src, dst], to: u8}
