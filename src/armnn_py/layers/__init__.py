"""Descriptors and their shape rules, one module per family."""
