"""CpuRef: every layer in plain numpy. The functions for `layers/foo.py` are in `foo.py` here."""

from armnn_py.backends.reference.backend import CpuRef

__all__ = ["CpuRef"]
