ann_kernels(widening.c f32)
ann_kernels(narrowing.c f32)
ann_kernels(rounded.c q8)
