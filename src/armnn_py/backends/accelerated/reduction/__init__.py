"""Plans the kernels that work along an axis: by rows, by lanes or by columns."""
