ann_kernels(attention.c f32 f16)
ann_sources(weighing.c f32 f16)
