ann_kernels(convert.c any)
ann_sources(floats.c any)
