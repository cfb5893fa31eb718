ann_kernels(copy.c any)
ann_kernels(gather.c any)
ann_sources(map.c any)
ann_sources(patch.c any)
