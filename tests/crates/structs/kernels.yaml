defines: {CHANNELS: 3}
kernels:
  tint:
    source: structs.c
    variants:
      tint_strided: {transforms: [stride: pixels]}
  darkest: {source: structs.c}
  halve: {source: structs.c}
  smudge: {source: structs.c}
  sum: {source: layouts.c}
  fields: {source: layouts.c}
  next: {source: layouts.c}
  value: {source: layouts.c}
  first: {source: layouts.c, unsafe: true}
