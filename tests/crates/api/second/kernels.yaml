kernels:
  gained: {source: [../c/gained.c, ../c/helper.c]}
