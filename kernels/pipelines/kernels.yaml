sizes: {w: 2560, h: 1536}
kernels:
  unsharp: {source: tuned.c, variants: {unsharp_auto: {}}}
  harris: {source: tuned.c, variants: {harris_auto: {}}}
  outline: {source: tuned.c, variants: {outline_auto: {}}}
  detail: {source: tuned.c, variants: {detail_auto: {}}}
  opening: {source: untuned.c, variants: {opening_auto: {}}}
  normalise: {source: untuned.c, variants: {normalise_auto: {}}}
  band_pass: {source: untuned.c, variants: {band_pass_auto: {}}}
  ridges: {source: untuned.c, variants: {ridges_auto: {}}}
