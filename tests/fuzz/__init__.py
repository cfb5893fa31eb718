"""A seeded fuzzer of the readers, the optimizer, the planner and the kernels. `make fuzz` runs it under sanitizers."""
