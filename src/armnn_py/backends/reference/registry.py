"""Which function computes which layer."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, Generic, NamedTuple, NoReturn, TypeAlias, TypeVar

from armnn_py.backends.families import import_family
from armnn_py.backends.reference.values import Reader, stored
from armnn_py.graph import Descriptor, Layer, TensorInfo

D_co = TypeVar("D_co", bound=Descriptor, covariant=True)
F = TypeVar("F", bound=Callable[..., Any])


class Node(Generic[D_co]):
    """What a function knows about its layer. It holds no link to the network, which may change."""

    def __init__(self, layer: Layer[D_co]) -> None:
        self.descriptor, self.label = layer.descriptor, repr(layer)
        self.inputs = [slot.info for slot in layer.inputs]
        self.outputs = [slot.info for slot in layer.outputs]

    @property
    def output(self) -> TensorInfo:
        return self.outputs[0]


Refusal: TypeAlias = Callable[[Node[Any]], str | None]


class Implementation(NamedTuple):
    function: Callable[..., Any]
    reads: Reader
    takes_complex: bool
    refusal: Refusal | None
    has_effects: bool


_implementations: dict[type, Implementation] = {}


def implements(
    *descriptors: type[Descriptor],
    reads: Reader = stored,
    takes_complex: bool = False,
    refusal: Refusal | None = None,
    has_effects: bool = False,
) -> Callable[[F], F]:
    """Makes `function(node, *inputs) -> array or tuple of arrays` compute these layers and their subclasses.

    With `reads=stored` it takes and gives values as they are stored, of any type. With another reader
    from `values` it takes and gives real values, and its results are rounded or quantised for it.
    It may return views, and need not mind floating-point warnings. Unless it `has_effects`, it is not called
    when every output is known to be empty.
    """

    def register(function: F) -> F:
        for descriptor in descriptors:
            _implementations[descriptor] = Implementation(
                function, reads, takes_complex or reads is stored, refusal, has_effects
            )
        return function

    return register


def refuses(*descriptors: type[Descriptor], reason: str) -> None:
    """Gives the reason why these layers never run."""
    implements(*descriptors, refusal=lambda node: reason)(_never_called)


def runs(descriptor: type[Descriptor]) -> bool:
    """Whether any layer of this type can run."""
    implementation = find(descriptor)
    return implementation is not None and implementation.function is not _never_called


def _never_called(node: Node[Descriptor], *inputs: object) -> NoReturn:
    raise AssertionError(f"{node.label} is always refused")


def find(descriptor: type[Descriptor]) -> Implementation | None:
    for base in descriptor.__mro__:
        _import_family(base.__module__)
        if base in _implementations:
            return _implementations[base]
    return None


@cache
def _import_family(descriptor_module: str) -> None:
    package, _, family = descriptor_module.rpartition(".")
    if package in ("armnn_py.layers", "armnn_py.graph"):
        import_family("armnn_py.backends.reference", family)
