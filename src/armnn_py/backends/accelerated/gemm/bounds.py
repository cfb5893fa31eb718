"""What the 8-bit GEMM's numbers can hold."""

LONGEST_SUM = 33_000  # of products of 255 by 255 that fit 32 bits
LONGEST_SYMMETRIC_SUM = 65_000  # of products of 255 by 128, which weights without a zero point give
LARGEST_SCALE = 1e30  # of a sum; it saturates as any larger one would, and is finite in float32
