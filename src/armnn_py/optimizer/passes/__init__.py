"""Graph rewrites that no backend needs to know about. Each changes a network in place and counts what it did."""

from typing import TYPE_CHECKING

from armnn_py.lazy import lazy_names
from armnn_py.optimizer.passes.canonical import CANONICAL_PASSES, resolve_shapes

if TYPE_CHECKING:
    from armnn_py.optimizer.passes.debug import insert_debug_layers
    from armnn_py.optimizer.passes.fp16 import (
        cancel_conversions,
        reduce_matrices_to_fp16,
        reduce_to_fp16,
        widen_statistics,
        wrap_in_fp32,
    )
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "debug": "insert_debug_layers",
            "fp16": "cancel_conversions reduce_matrices_to_fp16 reduce_to_fp16 widen_statistics wrap_in_fp32",
        },
    )

__all__ = [
    "CANONICAL_PASSES",
    "cancel_conversions",
    "insert_debug_layers",
    "reduce_matrices_to_fp16",
    "reduce_to_fp16",
    "resolve_shapes",
    "widen_statistics",
    "wrap_in_fp32",
]
