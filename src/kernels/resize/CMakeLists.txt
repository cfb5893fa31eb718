ann_kernels(bilinear.c any)
