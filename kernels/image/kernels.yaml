kernels:
  sobel:
    source: neighbours.c
  gaussian:
    source: neighbours.c
    sizes: {radius: 3}
  median3x3:
    source: neighbours.c
  dilate:
    source: neighbours.c
  integral:
    source: neighbours.c
  dither:
    source: neighbours.c
  equalise:
    source: pixels.c
  blend_over:
    source: pixels.c
  swap_channels:
    source: pixels.c
  flip_vertically:
    source: pixels.c
  mirror:
    source: pixels.c
  resize_bilinear:
    source: pixels.c
