ann_sources(gemm.c f32 bf16 f16 q8)
ann_kernels(pack.c f32 bf16 f16 q8)
ann_sources(gemm_wide.c q8)
ann_kernels(survey.c q8)
