ann_kernels(forest.c any)
