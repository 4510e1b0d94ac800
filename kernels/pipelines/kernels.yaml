sizes: {w: 2560, h: 1536}
kernels:
  unsharp: {source: tuned.c, variants: {unsharp_auto: {}}}
  harris: {source: tuned.c, variants: {harris_auto: {}}}
  outline: {source: tuned.c, variants: {outline_auto: {}}}
  detail: {source: tuned.c, variants: {detail_auto: {}}}
  opening: {source: more.c, variants: {opening_auto: {}}}
  normalise: {source: more.c, variants: {normalise_auto: {}}}
  band_pass: {source: more.c, variants: {band_pass_auto: {}}}
  ridges: {source: more.c, variants: {ridges_auto: {}}}
