"""What every lowering builds on: views of tensors, steps and their arguments, the arena and the planner."""
