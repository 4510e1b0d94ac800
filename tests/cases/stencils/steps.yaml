line_auto:
  - version: {t: 2, i.2: 512}
  - affine: {i: [t / 5, (i + 3 * t) / 256], i.2: [t / 5, (i.2 + 2 + 3 * t) / 256]}
line_threads:
  - version: {t: 2, i.2: 512}
  - affine: {i: [t / 5, '(i + 3 * (t % 5)) / 2048 - (i - 3 * (t % 5)) / 2048', '(i + 3 * (t % 5)) / 2048', (i + 3 * t) / 256], i.2: [t / 5, '(i.2 + 2 + 3 * (t % 5)) / 2048 - (i.2 - 1 - 3 * (t % 5)) / 2048', '(i.2 + 2 + 3 * (t % 5)) / 2048', (i.2 + 2 + 3 * t) / 256]}
  - parallel: {loop: i.tile.2, grain: 262144}
rotate_auto:
  - alternate: t
  - version: {t: 2, i.3: 48, j.3: 128}
  - affine: {j: [t / 16, (j + 3 * t) / 128, (i + 2 * t) / 4], j.2: [t / 16, (j.2 + 1 + 3 * t) / 128, (i.2 + 2 * t) / 4], j.3: [t / 16, (j.3 + 2 + 3 * t) / 128, (i.3 + 1 + 2 * t) / 4]}
  - unroll_and_jam: {loop: i, by: 4}
  - unroll_and_jam: {loop: i.2, by: 4}
  - unroll_and_jam: {loop: i.3, by: 4}
copy_back_auto:
  - version: {t: 2, i.2: 48, copied: 128}
  - affine: {j: [t / 16, (j + 2 * t) / 128, (i + 2 * t) / 4], copied: [t / 16, (copied + 2 + 2 * t) / 128, (i.2 + 1 + 2 * t) / 4]}
  - unroll_and_jam: {loop: i, by: 4}
  - unroll_and_jam: {loop: i.2, by: 4}
copy_back_threads:
  - version: {t: 2, i.2: 48, copied: 128}
  - affine: {j: [t / 16, '(i + 2 * (t % 16)) / 128 - (i - 2 * (t % 16)) / 128', '(i + 2 * (t % 16)) / 128', (j + 2 * t) / 128, (i + 2 * t) / 4], copied: [t / 16, '(i.2 + 1 + 2 * (t % 16)) / 128 - (i.2 - 1 - 2 * (t % 16)) / 128', '(i.2 + 1 + 2 * (t % 16)) / 128', (copied + 2 + 2 * t) / 128, (i.2 + 1 + 2 * t) / 4]}
  - parallel: {loop: i.tile.2, grain: 262144}
  - unroll_and_jam: {loop: i, by: 4}
  - unroll_and_jam: {loop: i.2, by: 4}
driven_auto:
  - version: {t: 2, i.2: 48, j.3: 128}
  - affine: {'t#1': [t / 32, -1], j: [t / 32, (j + t) / 128, (0 + t) / 4], j.2: [t / 32, (j.2 + t) / 128, (i + t) / 4], j.3: [t / 32, (j.3 + 1 + t) / 128, (i.2 + 1 + t) / 4]}
  - unroll_and_jam: {loop: i, by: 4}
  - unroll_and_jam: {loop: i.2, by: 4}
solid_auto:
  - version: {t: 2, i: 12, j: 16, k: 32}
  - affine: {k: [t / 8, (j + t) / 16, (i + t) / 2]}
  - unroll_and_jam: {loop: i, by: 2}
ring_auto:
relax_auto:
  - version: {i: 8, j: 32}
  - skew: {loop: j, along: i, by: 2}
  - unroll_and_jam: {loop: i, by: 8}
relax_threads:
  - version: {t: 1, i: 8, j: 32}
  - affine: {i: [2 * t + i / 64, t]}
  - parallel: {loop: t, grain: 262144}
  - skew: {loop: j, along: i, by: 2}
  - unroll_and_jam: {loop: i, by: 8}
