ann_sources(activate.c f32 f16)
ann_sources(table.c q8)
ann_sources(add.c f32 f16 q8)
