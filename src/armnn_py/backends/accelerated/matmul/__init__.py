"""Plans the kernels that multiply stacks of matrices: plain products, attention and recurrent cells."""
