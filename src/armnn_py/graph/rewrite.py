"""The rewrite engine: applies small named rules until none matches."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from armnn_py.graph.descriptor import ConstantDescriptor, Descriptor
from armnn_py.graph.layer import AnyLayer, Layer, OutputSlot
from armnn_py.graph.network import Network

D = TypeVar("D", bound=Descriptor)
Replacement: TypeAlias = OutputSlot | Sequence[OutputSlot] | None

_MOST_SOURCES = 64  # or a long chain that collapses link by link would take quadratic time


class Rule(NamedTuple):
    """Looks at a layer of the pattern's type and at what feeds it.

    `apply` returns None, having added nothing, or the tensors that take the place of the layer's
    outputs. The engine rewires, removes what is dead and passes the source names on.
    """

    name: str
    pattern: type[Descriptor]
    apply: Callable[[Network, Any], Replacement]
    needs_ranks: bool = False


class OnDemand(NamedTuple):
    """Rules that cannot match without a layer that has one of some traits, and are imported only once there is one."""

    traits: frozenset[str]
    load: Callable[[], Sequence[Rule]]


def traits_of(layers: Iterable[AnyLayer]) -> set[str]:
    """The names of the layers' types and their bases, and of their operations and activation functions."""
    kinds: set[tuple[type, str]] = {(type(each := layer.descriptor), _variety(each)) for layer in layers}
    return {name.removesuffix("Descriptor") for kind, variety in kinds for name in (variety, *_class_names(kind))}


def _variety(descriptor: Descriptor) -> str:
    variety = getattr(descriptor, "operation", None) or getattr(descriptor, "function", None)
    return variety if isinstance(variety, str) else ""


@cache
def _class_names(kind: type) -> list[str]:
    return [base.__name__ for base in kind.__mro__]


def _available(rules: Sequence[Rule | OnDemand], traits: set[str]) -> list[Rule]:
    found: list[Rule] = []
    for each in rules:
        if isinstance(each, Rule):
            found.append(each)
        elif not traits.isdisjoint(each.traits):
            found += each.load()
    return found


def is_ranked(layer: AnyLayer) -> bool:
    """Whether every tensor of the layer has a known rank."""
    for slot in (*layer.inputs, *layer.outputs):  # noqa: SIM110 (a generator takes twice as long)
        if slot.info.shape is None:
            return False
    return True


def rule(pattern: type[D], *, any_rank: bool = False) -> Callable[[Callable[[Network, Layer[D]], Replacement]], Rule]:
    """Makes a function a rule for layers whose descriptor is an instance of `pattern`, once their ranks are known."""
    return lambda function: Rule(function.__name__, pattern, function, needs_ranks=not any_rank)


def rewrite(
    network: Network, rules: Sequence[Rule | OnDemand], start: Iterable[AnyLayer] | None = None
) -> Counter[str]:
    """Rewrites to a fixed point, from the `start` layers or from all, and counts each rule's matches."""
    matches: Counter[str] = Counter()
    if not (available := _available(rules, traits := traits_of(network))):
        return matches
    by_type: dict[type[Descriptor], list[Rule]] = {}
    pending = deque(network if start is None else start)
    queued = set(pending)
    while pending:
        layer = pending.popleft()
        queued.discard(layer)
        if layer not in network:
            continue
        kind = type(layer.descriptor)
        if kind not in by_type:
            by_type[kind] = [each for each in available if issubclass(kind, each.pattern)]
        if not by_type[kind]:
            continue
        mark, has_ranks = network.newest, is_ranked(layer)
        for each in by_type[kind]:
            if (has_ranks or not each.needs_ranks) and (replacement := each.apply(network, layer)) is not None:
                matches[each.name] += 1
                if new_traits := traits_of(added := network.added_after(mark)) - traits:
                    traits |= new_traits
                    available, by_type = _available(rules, traits), {}
                for affected in reversed(_substitute(network, layer, replacement, added)):
                    if affected not in queued:
                        queued.add(affected)
                        pending.appendleft(affected)
                break
    return matches


def _substitute(
    network: Network, layer: AnyLayer, replacement: OutputSlot | Sequence[OutputSlot], added: list[AnyLayer]
) -> list[AnyLayer]:
    """Puts the replacement in place and returns the layers on which a rule may now match."""
    slots = [replacement] if isinstance(replacement, OutputSlot) else replacement
    readers = [reader.layer for slot in layer.outputs for reader in slot.consumers]
    for old, new in zip(layer.outputs, slots, strict=True):
        network.redirect(old, new)
    removed = network.prune([*added, layer])
    computed = [gone for gone in reversed(removed) if not isinstance(gone.descriptor, ConstantDescriptor)]
    sources = tuple(dict.fromkeys(name for gone in computed for name in gone.sources))
    if len(sources) > _MOST_SOURCES:
        sources = sources[: _MOST_SOURCES // 2] + sources[-_MOST_SOURCES // 2 :]
    for new_layer in added:
        new_layer.name = new_layer.name or layer.name
        if not isinstance(new_layer.descriptor, ConstantDescriptor):
            new_layer.sources = sources
    now_sole = [reader for gone in removed for slot in gone.inputs if (reader := slot.sole_consumer)]
    return [*added, *readers, *now_sole]
