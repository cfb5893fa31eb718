ann_kernels(bilinear.c any)
ann_kernels(grid_sample.c any)
ann_kernels(positions.c any)
ann_kernels(resample.c f32 f16)
