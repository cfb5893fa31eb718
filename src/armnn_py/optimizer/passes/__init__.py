"""Graph rewrites that no backend needs to know about. Each changes a network in place and counts what it did."""

from armnn_py.optimizer.passes.canonical import CANONICAL_PASSES, resolve_shapes
from armnn_py.optimizer.passes.debug import insert_debug_layers
from armnn_py.optimizer.passes.fp16 import cancel_conversions, reduce_to_fp16, widen_statistics, wrap_in_fp32

__all__ = [
    "CANONICAL_PASSES",
    "cancel_conversions",
    "insert_debug_layers",
    "reduce_to_fp16",
    "resolve_shapes",
    "widen_statistics",
    "wrap_in_fp32",
]
