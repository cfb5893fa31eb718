"""Short names for the types that the backend passes around."""

from __future__ import annotations

from typing import Any, TypeAlias

from numpy.typing import NDArray

import armnn_py as ann

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
AnyLayer: TypeAlias = ann.Layer[Any]
Fields: TypeAlias = dict[str, Any]
"""A kernel's arguments, or the members of a struct, by their names in the kernel's source."""
