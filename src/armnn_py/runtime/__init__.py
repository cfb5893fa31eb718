"""Loaded models, and what happens on each call."""
