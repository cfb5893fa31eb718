ann_kernels(copy.c any)
