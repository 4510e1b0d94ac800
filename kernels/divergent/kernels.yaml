sizes: {w: 256, h: 128, most: 100, n: 4096, m: 64}
kernels:
  escape_times: {source: loops.c, variants: {escape_times_v: {}}}
  square_roots: {source: loops.c, variants: {square_roots_v: {}}}
  hailstones: {source: loops.c, variants: {hailstones_v: {}}}
  depths: {source: loops.c, variants: {depths_v: {}}}
  series: {source: loops.c, variants: {series_v: {}}}
  first_hits: {source: loops.c, variants: {first_hits_v: {}}}
