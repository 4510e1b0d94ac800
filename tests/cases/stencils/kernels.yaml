# Small caches, so that small grids have many tiles.
machine: {l1: 4K, l2: 64K, l3: 8M, line: 64}
kernels:
  line: {source: stencils.c, variants: {line_threads: {threads: true}}}
  rotate: {source: stencils.c, variants: {rotate_auto: {}}}
  copy_back: {source: stencils.c, variants: {copy_back_threads: {threads: true}}}
  insulated: {source: stencils.c, variants: {insulated_auto: {}}}
  driven: {source: stencils.c, variants: {driven_auto: {}}}
  solid: {source: stencils.c, variants: {solid_auto: {}}}
  ring: {source: stencils.c, variants: {ring_auto: {}}}
  relax: {source: stencils.c, variants: {relax_threads: {threads: true}}}
  solve: {source: stencils.c, variants: {solve_auto: {}}}
