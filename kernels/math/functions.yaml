# Every math function alone, for `accuracy.c` to measure.
kernels:
  floats:
    source: functions.c
    variants:
      floats_exact: {libm: builtin}
      floats_fast: {math: fast}
  doubles:
    source: functions.c
    variants:
      doubles_exact: {libm: builtin}
      doubles_fast: {math: fast}
