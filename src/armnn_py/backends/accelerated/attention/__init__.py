"""Plans the kernels of attention and of rotary embeddings."""
