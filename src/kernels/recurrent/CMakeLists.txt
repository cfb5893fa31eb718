ann_kernels(sequence.c f32 q8)
ann_sources(cells.c f32 q8)
