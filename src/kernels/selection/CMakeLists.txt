ann_kernels(detect.c any)
ann_kernels(non_zero.c any)
ann_kernels(suppress.c any)
ann_kernels(top_k.c any)
