"""Topological order, without recursion."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from armnn_py.errors import LayerValidationError

Node = TypeVar("Node", bound=Hashable)


class CycleError(LayerValidationError):
    """Its one argument is a node that needs itself."""

    def __str__(self) -> str:
        return f"{self.args[0]} depends on its own output"


def dependency_order(nodes: Iterable[Node], needs: Callable[[Node], Iterable[Node]]) -> dict[Node, None]:
    """Keeps the given order where it can, and places a late node just before the first that needs it."""
    done: dict[Node, None] = {}
    for node in nodes:
        if node not in done:
            place_after_needs(node, needs, done)
    return done


def place_after_needs(root: Node, needs: Callable[[Node], Iterable[Node]], done: dict[Node, None]) -> None:
    """Adds to `done` whatever a node needs that is not there yet, and then the node."""
    path = {root: iter(needs(root))}
    while path:
        node, remaining = next(reversed(path.items()))
        for needed in remaining:
            if needed in path:
                raise CycleError(needed)
            if needed not in done:
                path[needed] = iter(needs(needed))
                break
        else:
            path.popitem()
            done[node] = None
