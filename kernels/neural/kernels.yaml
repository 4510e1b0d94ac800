kernels:
  softmax:
    source: softmax.c
  argmax:
    source: vector.h
  rms_norm:
    source: layers.c
  layer_norm:
    source: layers.c
    optional: [means, bias]
  attend:
    source: [layers.c, softmax.c]
  rotate_pairs:
    source: layers.c
    sizes: {head: 16}
  activate_all:
    source: layers.c
    sizes: {kind: 2}
  quantise:
    source: layers.c
  expand_blocks:
    source: layers.c
  adam_step:
    source: layers.c
  unfold:
    source: convolution.c
    sizes: {channels: 2, side: 3, hop: 1, pad: 1}
  max_pool:
    source: convolution.c
    sizes: {channels: 3}
  upsample:
    source: convolution.c
    sizes: {factor: 2}
  mixed_dot:
    source: avx.c
