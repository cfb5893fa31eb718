"""Names for models that have no path."""

from __future__ import annotations

import hashlib
import pickle
from types import SimpleNamespace
from typing import Any


def describe(source: Any) -> str:
    """A name with the digest of a model's bytes, or of a Network."""
    if isinstance(source, bytes | bytearray | memoryview):
        return f"bytes with SHA-256 {hashlib.sha256(source).hexdigest()}"
    digest = hashlib.sha256()
    pickle.Pickler(SimpleNamespace(write=digest.update), 5).dump(source)
    return f"a network with SHA-256 {digest.hexdigest()}"
