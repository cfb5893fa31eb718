ann_kernels(columns.c any)
ann_kernels(normalize.c any)
ann_kernels(rows.c any)
ann_kernels(softmax.c f32 q8)
