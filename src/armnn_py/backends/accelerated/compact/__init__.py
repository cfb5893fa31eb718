"""Plans the kernels that read weights of 4, 8 or 16 bits for float32 rows."""
