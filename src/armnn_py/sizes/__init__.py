"""Sizes that are traced, so that one plan serves many shapes.

Type annotations call a Size an `int`, since it stands in for one everywhere.
"""

from armnn_py.sizes.size import (
    Size,
    approximately,
    as_size,
    if_less,
    is_one,
    is_traced,
    larger,
    provably_equal,
    sample,
    smaller,
    spelling,
)

__all__ = [
    "Size",
    "approximately",
    "as_size",
    "if_less",
    "is_one",
    "is_traced",
    "larger",
    "provably_equal",
    "sample",
    "smaller",
    "spelling",
]
