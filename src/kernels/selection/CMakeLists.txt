ann_kernels(detect.c any)
ann_kernels(top_k.c any)
