"""Compiled models on disk. Only `entry` and `stamps` are imported on the way to a hit."""
