sizes: {n: 1024}
kernels:
  exp_floats: {source: recurrences.c, variants: {exp_floats_fast: {math: fast}}}
  exp_doubles: {source: recurrences.c, variants: {exp_doubles_fast: {math: fast}}}
  exp2_floats: {source: recurrences.c, variants: {exp2_floats_fast: {math: fast}}}
  exp2_doubles: {source: recurrences.c, variants: {exp2_doubles_fast: {math: fast}}}
  log_floats: {source: recurrences.c, variants: {log_floats_fast: {math: fast}}}
  log_doubles: {source: recurrences.c, variants: {log_doubles_fast: {math: fast}}}
  log2_floats: {source: recurrences.c, variants: {log2_floats_fast: {math: fast}}}
  log2_doubles: {source: recurrences.c, variants: {log2_doubles_fast: {math: fast}}}
  pow_floats: {source: recurrences.c, variants: {pow_floats_fast: {math: fast}}}
  pow_doubles: {source: recurrences.c, variants: {pow_doubles_fast: {math: fast}}}
  sin_floats: {source: recurrences.c, variants: {sin_floats_fast: {math: fast}}}
  sin_doubles: {source: recurrences.c, variants: {sin_doubles_fast: {math: fast}}}
  cos_floats: {source: recurrences.c, variants: {cos_floats_fast: {math: fast}}}
  cos_doubles: {source: recurrences.c, variants: {cos_doubles_fast: {math: fast}}}
