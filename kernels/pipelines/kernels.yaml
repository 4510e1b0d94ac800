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
  threshold: {source: held_out.c, variants: {threshold_auto: {}}}
  despeckle: {source: held_out.c, variants: {despeckle_auto: {}}}
  diffuse: {source: held_out.c, variants: {diffuse_auto: {}}}
  bloom: {source: held_out.c, variants: {bloom_auto: {}}}
  half_pixel: {source: held_out.c, variants: {half_pixel_auto: {}}}
  crossings: {source: held_out.c, variants: {crossings_auto: {}}}
  relax: {source: held_out.c, variants: {relax_auto: {}}}
  steepness: {source: held_out.c, variants: {steepness_auto: {}}}
