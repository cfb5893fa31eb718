"""How each layer becomes steps. The lowerings for `layers/foo.py` are in `foo.py` here, imported on first use."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.families import import_family
from armnn_py.graph import AnyLayer, Descriptor

F = TypeVar("F", bound=Callable[[Planner, Any], None])


class Lowering(NamedTuple):
    lower: Callable[[Planner, Any], None]
    refusal: Callable[[Any], str | None] | None


_lowerings: dict[type, Lowering] = {}


def lowers(*descriptors: type[Descriptor], refusal: Callable[[Any], str | None] | None = None) -> Callable[[F], F]:
    """Makes `function(planner, layer)` lower these layers and their subclasses, unless `refusal(layer)` gives a reason.

    Both may count on static shapes that are not empty.
    """

    def register(function: F) -> F:
        _lowerings.update(dict.fromkeys(descriptors, Lowering(function, refusal)))
        return function

    return register


@cache
def find(descriptor: type) -> Lowering | None:
    for base in descriptor.__mro__:
        package, _, family = base.__module__.rpartition(".")
        if package == "armnn_py.layers":
            import_family(__name__, family)
        if base in _lowerings:
            return _lowerings[base]
    return None


def _lowering_of(layer: AnyLayer) -> Lowering | None:
    descriptor: type = type(layer.descriptor)
    return find(descriptor)


def refusal(layer: AnyLayer) -> str | None:
    lowering = _lowering_of(layer)
    if lowering is None:
        return f"there is no kernel for {layer.type} layers"
    return lowering.refusal(layer) if lowering.refusal else None


def lower(planner: Planner, layer: AnyLayer) -> None:
    lowering = _lowering_of(layer)
    assert lowering is not None
    lowering.lower(planner, layer)
