"""Other runtimes' interfaces, over ours: each module is imported by its own name."""
