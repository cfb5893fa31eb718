"""The instruction set that plans are made for, and its kernels."""

from __future__ import annotations

import os
from functools import cache
from typing import NamedTuple

from armnn_py.backends.accelerated import _native
from armnn_py.backends.accelerated.plan.arguments import Layout, layout_of
from armnn_py.errors import InvalidArgumentError

_FAMILIES = (("portable", "neon", "dotprod", "i8mm"), ("portable", "armv7"), ("portable", "avx2", "avx512"))


class Kernel(NamedTuple):
    name: str
    address: int
    layout: Layout


class Target:
    def __init__(self, name: str) -> None:
        self.name = name
        self.keeps_denormals = name != "armv7"
        self.vector_bytes = _native.vector_bytes(name)
        self.l1_bytes, self.l2_bytes = _native.cache_bytes(1), _native.cache_bytes(2)
        self._kernels = _native.kernels(name)
        self.kernel = cache(self._kernel)

    def has(self, kernel: str) -> bool:
        return kernel in self._kernels

    def _kernel(self, name: str) -> Kernel:
        address, declaration, size = self._kernels[name]
        layout = layout_of(declaration)
        if layout.size != size:
            raise TypeError(f"the arguments of {name} take {size} bytes in C, not {layout.size}")
        return Kernel(f"{name}_{self.name}", address, layout)


target_named = cache(Target)


def available_instruction_sets() -> list[str]:
    """Those that this CPU can run, slowest first."""
    return _native.variant_names()


def instruction_set() -> str:
    """The best one that this CPU can run and that ARMNN_PY_ISA allows."""
    available, cap = available_instruction_sets(), os.environ.get("ARMNN_PY_ISA", "").strip().lower()
    if cap in available:
        return cap
    known = dict.fromkeys(name for family in _FAMILIES if available[-1] in family for name in family)
    if cap and cap not in known:
        raise InvalidArgumentError(f"ARMNN_PY_ISA is {cap!r}; on this architecture it may be {', '.join(known)}")
    return available[-1]


def current_target() -> Target:
    return target_named(instruction_set())
