"""Places the nodes of a directed acyclic graph in rows, and routes its edges between them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple, TypeAlias

NODE_WIDTH, NODE_HEIGHT = 190, 40
_ROW_PITCH, _GAP, _MARGIN = 64, 16, 12

_Place: TypeAlias = tuple[int, int]
"""A node and a row: its box in its own row, and in later rows the wire that carries its result down."""


class Layout(NamedTuple):
    """`corners` are the boxes' top left; `wires` is an SVG path."""

    width: int
    height: int
    corners: list[tuple[int, int]]
    wires: str


def lay_out(parents: Sequence[Sequence[int]]) -> Layout:
    """`parents` lists, for nodes in topological order, the nodes that each one reads."""
    rows = _rows(parents)
    above: list[dict[_Place, list[_Place]]] = [{} for _ in range(max(rows, default=0) + 1)]
    for node, sources in enumerate(parents):
        above[rows[node]][node, rows[node]] = [(source, rows[node] - 1) for source in sources]
        for source in sources:
            for row in range(rows[node] - 1, rows[source], -1):
                if (source, row) in above[row]:
                    break
                above[row][source, row] = [(source, row - 1)]

    centres: dict[_Place, float] = {}
    for row, links in enumerate(above):
        wishes = {place: fmean(centres[each] for each in feeds) for place, feeds in links.items() if feeds}
        wishes |= {place: max(wishes.values(), default=0.0) for place in links if place not in wishes}
        order = sorted(wishes, key=lambda place: (round(wishes[place]), rows[place[0]] != row))
        widths = [NODE_WIDTH if rows[node] == row else 0 for node, _ in order]
        centres.update(zip(order, _spread([wishes[place] for place in order], widths), strict=True))

    shift = _MARGIN + NODE_WIDTH / 2 - min(centres.values(), default=0)
    x = {place: round(centre + shift) for place, centre in centres.items()}
    wires = []
    for row, links in enumerate(above):
        top, bend = _top(row), _top(row) - (_ROW_PITCH - NODE_HEIGHT) // 2
        for place, feeds in links.items():
            through = "" if rows[place[0]] == row else f"v{NODE_HEIGHT}"
            for feed in feeds:
                start = f"M{x[feed]} {_top(row - 1) + NODE_HEIGHT}"
                wires.append(f"{start}C{x[feed]} {bend} {x[place]} {bend} {x[place]} {top}{through}")
    corners = [(x[node, row] - NODE_WIDTH // 2, _top(row)) for node, row in enumerate(rows)]
    width = max(x.values(), default=0) + NODE_WIDTH // 2 + _MARGIN
    return Layout(width, _top(len(above) - 1) + NODE_HEIGHT + _MARGIN, corners, "".join(wires))


def _top(row: int) -> int:
    return _MARGIN + row * _ROW_PITCH


def _rows(parents: Sequence[Sequence[int]]) -> list[int]:
    """Each node goes below all that it reads, and an input just above its first reader."""
    rows: list[int] = []
    first_use: dict[int, int] = {}
    for sources in parents:
        rows.append(max((rows[source] + 1 for source in sources), default=0))
        for source in sources:
            first_use[source] = min(first_use.get(source, rows[-1]), rows[-1])
    return [row if parents[node] else first_use.get(node, 1) - 1 for node, row in enumerate(rows)]


def _spread(wishes: Sequence[float], widths: Sequence[int]) -> list[float]:
    """The centres nearest to the wishes at which nothing overlaps: neighbours that collide move as one block."""
    offsets = [0.0]
    for left, right in pairwise(widths):
        offsets.append(offsets[-1] + (left + right) / 2 + _GAP)
    blocks: list[tuple[float, int]] = []  # where each block wants offset 0 to be, and how many it holds
    for wish, offset in zip(wishes, offsets, strict=False):
        origin, count = wish - offset, 1
        while blocks and blocks[-1][0] > origin:
            earlier, earlier_count = blocks.pop()
            origin, count = (earlier * earlier_count + origin * count) / (earlier_count + count), earlier_count + count
        blocks.append((origin, count))
    origins = [origin for origin, count in blocks for _ in range(count)]
    return [origin + offset for origin, offset in zip(origins, offsets, strict=False)]
