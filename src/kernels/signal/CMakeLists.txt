ann_kernels(fourier.c any)
