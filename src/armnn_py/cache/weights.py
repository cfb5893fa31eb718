"""Lays out an entry's arrays in files. Those never change, so a new trace writes only the arrays that it adds."""

from __future__ import annotations

import os
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, Final, NamedTuple

import numpy as np

from armnn_py.backends.accelerated._native import ARENA_ALIGNMENT
from armnn_py.cache.pickling import Span
from armnn_py.graph import Array
from armnn_py.pages import HUGE_PAGE, address

_WORTH_KEEPING: Final = 1 << 20  # a smaller file is written again, so that an entry has few


class Place(NamedTuple):
    file: str
    offset: int


class Block:
    """Spans that overlap, as views of one array do. They are stored once."""

    def __init__(self, first: Span) -> None:
        self.start, self.end, self.spans = first.start, first.end, [first]

    def pieces(self) -> Iterator[memoryview]:
        done = self.start
        for span in self.spans:
            yield span.memory[done - span.start :].data
            done = max(done, span.end)


def join_spans(spans: Sequence[Span]) -> tuple[list[Block], dict[int, Block]]:
    """The blocks in the order of their first use, and each span's by its start."""
    block_at: dict[int, Block] = {}
    block = None
    for span in sorted(spans, key=lambda each: each.start):
        if block is None or span.start >= block.end:
            block = Block(span)
        else:
            block.spans.append(span)
            block.end = max(block.end, span.end)
        block_at[span.start] = block
    return list(dict.fromkeys(block_at[span.start] for span in spans)), block_at


class StoredWeights:
    """Knows which of this process's memory is in a file already."""

    def __init__(self, mapped: Iterable[tuple[str, memoryview]]) -> None:
        self._mapped = [(name, address(array := np.frombuffer(view, np.uint8)), array) for name, view in mapped]
        self._written: dict[tuple[int, int], tuple[Place, list[weakref.ref[Array]]]] = {}

    def find(self, blocks: Sequence[Block], files: Iterable[str], folder: int) -> dict[Block, Place]:
        """Where blocks are stored already. Files that are small, or hold much that is unused, do not count."""
        places = {block: place for block in blocks if (place := self._place_of(block))}
        used: Counter[str] = Counter()
        for block, place in places.items():
            used[place.file] += block.end - block.start
        present = set(os.listdir(folder)).intersection(files)
        kept = {
            name for name in present if used[name] >= max(_WORTH_KEEPING, os.stat(name, dir_fd=folder).st_size * 0.8)
        }
        return {block: place for block, place in places.items() if place.file in kept}

    def _place_of(self, block: Block) -> Place | None:
        place, owners = self._written.get((block.start, block.end), (None, []))
        if any(owner() is not None for owner in owners):  # or else the memory may hold something new
            return place
        for name, start, array in self._mapped:
            if start <= block.start and block.end <= start + len(array):
                return Place(name, block.start - start)
        return None

    def remember(self, places: dict[Block, Place]) -> None:
        self._written = {
            (block.start, block.end): (
                place,
                [weakref.ref(span.owner) for span in block.spans if (span.start, span.end) == (block.start, block.end)],
            )
            for block, place in places.items()
        }


def write_blocks(blocks: Sequence[Block], name: str, file: BinaryIO) -> dict[Block, Place]:
    """Writes blocks with the alignment that they have in memory, and gives their places."""
    places, end, pieces = {}, 0, list[bytes | memoryview]()
    for block in blocks:
        gap = (block.start - end) % ARENA_ALIGNMENT
        pieces += [bytes(gap), *block.pieces()]
        places[block] = Place(name, end + gap)
        end += gap + block.end - block.start
    _write_by_huge_pages(pieces, file)
    return places


def _write_by_huge_pages(pieces: Iterable[bytes | memoryview], file: BinaryIO) -> None:
    """Linux caches a file in pages as large as the writes, and kernels stream faster through huge ones."""
    page, filled = memoryview(bytearray(HUGE_PAGE)), 0
    for piece in pieces:
        while piece:
            size = min(len(piece), HUGE_PAGE - filled)
            page[filled : filled + size], piece = piece[:size], piece[size:]
            if (filled := (filled + size) % HUGE_PAGE) == 0:
                file.write(page)
    file.write(page[:filled])


def locate(span: Span, block: Block, places: dict[Block, Place], numbers: dict[str, int]) -> tuple[int, int, int]:
    """The number of a span's file, and its start and end there."""
    file, offset = places[block]
    return numbers[file], offset + span.start - block.start, offset + span.end - block.start
