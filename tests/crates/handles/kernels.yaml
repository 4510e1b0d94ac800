kernels:
  add:
    source: shapes.c
    variants:
      add_bytes:
        transforms:
          - stride: {buffers: a.data, value: 2}
          - convert: {buffers: a.data, to: u8}
  trace: {source: shapes.c}
  weigh: {source: shapes.c}
  mix:
    source: shapes.c
    variants:
      mix_fast: {}
      mix_planar:
        transforms:
          - prescale: {buffers: in, value: 0.5}
          - stride: {buffers: [in, out]}
          - convert: {buffers: in, to: i16}
          - offset: {buffers: out}
      mix_mapped:
        transforms:
          - map: {buffers: in, read: "in[i] - in[i + 1]"}
          - blockstride: {buffers: in, block: 3, pitch: 5}
          - postscale_vector: {buffers: out}
  smooth:
    source: shapes.c
    variants:
      smooth_permuted:
        transforms:
          - permute: {buffers: rows}
          - stride: {buffers: [rows, sums]}
  relax: {source: shapes.c}
  total_each: {source: shapes.c}
  first_weights: {source: shapes.c}

handles:
  Line:
    source: state.c
    new: {new: line_create, squaring: line_squaring}
    drop: line_destroy
    methods:
      run:
        function: line_run
        variants:
          run_left: {transforms: [stride: {buffers: [in, out], value: 2}]}
          run_bytes: {transforms: [postscale: {buffers: out, value: 100}, permute: {buffers: in}, convert: {buffers: out, to: i8}, offset: {buffers: out}]}
      resize: line_resize
      length: line_length
      rest: line_rest
      lie: line_lie
      release: line_release
      destroy: line_destroy
  Cascade:
    source: state.c
    new: cascade_init
    methods:
      tune: cascade_tune
      run:
        function: cascade_run
        variants:
          run_kept: {scratch: true}
          run_all: {fixed: {count: len(frames) / 2}}
  Dice:
    source: state.c
    new: dice_seed
    methods: {roll: dice_roll}
  Stack:
    source: state.c
    new: stack_open
    drop: stack_close
    methods: {push: stack_push, pop: stack_pop, sum: stack_sum}
  Radix: {source: state.c, new: radix_plan, methods: {run: radix_run}}
  Groups: {source: state.c, new: groups_open, methods: {apply: groups_apply}}
  Pairs: {source: state.c, new: pairs_open, methods: {cross: pairs_cross}}
