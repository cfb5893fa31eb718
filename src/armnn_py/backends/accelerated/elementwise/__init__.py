"""Plans the kernels that compute or convert each element on its own."""
