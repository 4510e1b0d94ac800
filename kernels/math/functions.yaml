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
  floats_in_turn: {source: functions.c, variants: {floats_in_turn_fast: {math: fast}}}
  doubles_in_turn: {source: functions.c, variants: {doubles_in_turn_fast: {math: fast}}}
