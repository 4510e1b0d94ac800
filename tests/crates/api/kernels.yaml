defines: {GAIN: 2}
ndarray: {feature: nd-array}
kernels:
  read:
    source: c/names.c
    variants:
      match: {transforms: [permute: in]}
  round: {source: c/names.c}
  gained: {source: [c/gained.c, c/helper.c]}
  norm: {source: c/header.h}
  scalars: {source: c/types.c}
  conjugate_times: {source: c/types.c}
  biased: {source: c/types.c, optional: [bias, out]}
  counted: {source: c/unsafe.c, unsafe: true}
  first_of_rows: {source: c/unsafe.c, unsafe: true}
  left_half:
    source: c/rows.c
    variants:
      left_half_window:
        transforms: [blockstride_2d: [src, dst], prescale: src]
  squares:
    source: c/rows.c
    variants:
      squares_strided: {transforms: [stride: x], threads: {feature: parallel}}
  commented:
    source: c/comments.c
    variants:
      documented: {fixed: {n: len(x)}, doc: "Doubles all of `x`.\n\n~~~rust\npanic!()\r\u202e */ [x]: <b>"}
