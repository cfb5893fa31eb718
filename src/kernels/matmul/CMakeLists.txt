ann_kernels(matmul.c f32 f16 q8)
ann_kernels(matvec.c f32 f16)
ann_kernels(integer_matmul.c q8 q7)
ann_kernels(dynamic_quantize.c q8)
