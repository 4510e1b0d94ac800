kernels:
  axpy:
    source: level1.c
  dot:
    source: level1.c
  rotate:
    source: level1.c
    function: rotate_
  norm:
    source: level1.c
  largest:
    source: level1.c
  conjugate_dot:
    source: level1.c
  gemv:
    source: matrix.c
    sizes: {op: 111}
  gemm:
    source: matrix.c
  back_substitute:
    source: matrix.c
  band_product:
    source: matrix.c
    sizes: {band: 5}
  packed_product:
    source: matrix.c
  sparse_product:
    source: matrix.c
  factorise:
    source: matrix.c
  transpose_blocked:
    source: matrix.c
