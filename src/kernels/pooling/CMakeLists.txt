ann_kernels(average_pool.c any)
ann_kernels(max_pool.c f32 f16 q8)
