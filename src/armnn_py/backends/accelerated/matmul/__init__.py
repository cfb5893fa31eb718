"""Plans the kernels that multiply stacks of matrices: plain and hybrid products."""
