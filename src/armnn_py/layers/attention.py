"""Attention, and the layers that prepare its queries, keys and values."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import ClassVar, Generic, NamedTuple, TypeVar

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import broadcast, require, require_indices, require_rank, require_same_dtype, same_size

T = TypeVar("T")


class AttentionMask(StrEnum):
    """What a mask does to the scores."""

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    KEEP = auto()  # of booleans: the scores where it is false become `fill`
    DROP = auto()  # and those where it is true

    @property
    def is_boolean(self) -> bool:
        return self in (AttentionMask.KEEP, AttentionMask.DROP)


class AttentionScores(StrEnum):
    """The stage at which the scores are a second output."""

    NONE = auto()
    SCALED = auto()
    CAPPED = auto()
    MASKED = auto()
    WEIGHTS = auto()


class AttentionOperands(NamedTuple, Generic[T]):
    queries: T
    keys: T
    values: T
    masks: list[tuple[AttentionMask, T]]
    key_counts: T | None


class AttentionDescriptor(Descriptor):
    """Takes queries [..., L, D], keys [..., N, D], values [..., N, W], the masks and, if enabled, key counts.

    The scores `scale * queries @ keys.T` become `softcap * tanh(scores / softcap)` if that is positive, and pass each
    of `masks`, which broadcast to [..., L, N]. The softmax of `beta` times them weighs the values, giving [..., L, W].
    The leading axes of keys and values broadcast to the queries', and along the last of those, the heads, each key
    or value may also serve several neighbouring queries.

    Query i is at `first_position + i`, and reaches from `keys_before` that to `keys_after` it; -1 sets no limit, and
    `keys_after=0` is causal. Key counts, which broadcast to the leading axes, say where each matrix's keys end, and
    add to `first_position`. What is out of reach is never read, and a query that reaches nothing gives zeros.

    Scores that are all -inf give weights of NaN, or with `zeroes_blind_rows` of zero. With `zeroes_nan_rows` any
    weights of NaN become zero. With `sums_in_float32`, float16 is only how the operands and results are stored.
    """

    scale: float = 1.0
    softcap: float = 0.0
    masks: tuple[AttentionMask, ...] = ()
    fill: float = float("-inf")
    beta: float = 1.0
    first_position: int = 0
    keys_before: int = -1
    keys_after: int = -1
    key_counts_enabled: bool = False
    zeroes_blind_rows: bool = False
    zeroes_nan_rows: bool = False
    scores_output: AttentionScores = AttentionScores.NONE
    sums_in_float32: bool = False

    @property
    def input_count(self) -> int:
        return (4 if self.key_counts_enabled else 3) + len(self.masks)

    @property
    def output_count(self) -> int:
        return 1 if self.scores_output is AttentionScores.NONE else 2

    def operands(self, inputs: Sequence[T]) -> AttentionOperands[T]:
        """The inputs, or anything listed in their order, by name."""
        require(set(self.masks) <= set(AttentionMask), f"each mask must be one of {', '.join(AttentionMask)}")
        masks = list(zip(map(AttentionMask, self.masks), inputs[3:], strict=False))
        key_counts = inputs[-1] if self.key_counts_enabled else None
        return AttentionOperands(inputs[0], inputs[1], inputs[2], masks, key_counts)

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        queries, keys, values, masks, key_counts = self.operands(inputs)
        require(2 <= len(queries) == len(keys) == len(values), "queries, keys and values must be of one rank, above 1")
        require(self.beta > 0, "beta must be positive")
        require(-(2**31) < self.first_position < 2**31, "the first position is too far away")
        require(min(self.keys_before, self.keys_after) >= -1, "a window cannot be negative")
        same_size(queries[-1], keys[-1], "the depths of the queries and of the keys")
        scores = (*queries[:-1], same_size(keys[-2], values[-2], "the numbers of keys and of values"))
        for shared in (keys, values) if len(queries) > 2 else ():
            _require_broadcast(shared[:-3], queries[:-3], "the batch of keys or values")
            heads, own = queries[-3], shared[-3]
            fits = heads == own or OPEN in (heads, own) or (own > 0 and heads % own == 0)
            require(fits, f"{heads} query heads cannot share {own}")
        for _, mask in masks:
            _require_broadcast(mask, scores, "a mask")
        if key_counts is not None:
            _require_broadcast(key_counts, queries[:-2], "the key counts")
        return [(*queries[:-1], values[-1]), scores][: self.output_count]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        queries, keys, values, masks, key_counts = self.operands(inputs)
        _require_floats([queries, keys, values, *(mask for kind, mask in masks if not kind.is_boolean)])
        require(all(mask.dtype == bool for kind, mask in masks if kind.is_boolean), "a mask must hold booleans")
        if key_counts is not None:
            require_indices(key_counts, "the key counts")
        return [queries] * self.output_count


class RotaryEmbeddingDescriptor(Descriptor):
    """Takes x, cosines, sines and, if enabled, positions. Rotates pairs among the first `width` values of each row.

    A `width` of 0 is all of them. The pair (a, b), from the two halves or if `interleaved` of neighbours, becomes
    (a * cos - b * sin, b * cos + a * sin). A row of the tables has a value for each pair, or for each member.
    The other axes of x and of the tables broadcast together. Or positions broadcast to the rows of x, and each picks
    a row of the tables; one that is negative or too large is an error.
    """

    width: int = 0
    interleaved: bool = False
    positions_enabled: bool = False

    @property
    def input_count(self) -> int:
        return 4 if self.positions_enabled else 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        x, cosines, sines, *positions = inputs
        require(x and cosines and sines, "the input and the tables must not be scalars")
        width, columns = self.width or x[-1], same_size(cosines[-1], sines[-1], "the widths of the tables")
        if self.width or x[-1] != OPEN:
            fits = width > 0 and width % 2 == 0 and (x[-1] == OPEN or width <= x[-1])
            require(fits, f"{width} of a head's {x[-1]} values cannot be rotated in pairs")
            require(columns in (OPEN, width // 2, width), f"tables of {columns} columns cannot rotate {width} values")
        if positions:
            require(len(cosines) == len(sines) == 2, "the tables must be matrices")
            same_size(cosines[0], sines[0], "the lengths of the tables")
            _require_broadcast(positions[0], x[:-1], "the positions")
            return [x]
        return [(*broadcast([x[:-1], cosines[:-1], sines[:-1]]), x[-1])]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        _require_floats(inputs[:3])
        for positions in inputs[3:]:
            require_indices(positions, "the positions")
        return inputs[:1]


class CacheUpdateDescriptor(Descriptor):
    """Takes a past [batch, heads, P, D], new rows [batch, heads, L, D] and lengths [batch]. Gives `size` rows.

    Each sequence keeps its first `max(length - L, 0)` rows of the past; the new ones follow, and then zeros. So without
    padding this is a Concat. A length under 1, over `size` or over P + L is an error.
    """

    axis: ClassVar[int] = 2
    size: int = 0

    @property
    def input_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        past, new, lengths = inputs
        require_rank(past, 4, "the past")
        require_rank(new, 4, "the new rows")
        require_rank(lengths, 1, "the lengths")
        batch = same_size(same_size(past[0], new[0], "the batches"), lengths[0], "the batch and the number of lengths")
        require(
            all(self.size >= rows for rows in (0, past[2], new[2])),
            "the cache is too short for the past or the new rows",
        )
        heads, depth = (same_size(past[axis], new[axis], "the heads or depths of the cache") for axis in (1, 3))
        return [(batch, heads, self.size, depth)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        _require_floats(inputs[:2])
        require_indices(inputs[2], "the lengths")
        return inputs[:1]


def _require_floats(inputs: Sequence[TensorInfo]) -> None:
    require_same_dtype(inputs)
    require(inputs[0].dtype.kind == "f", f"the inputs must be floats, not {inputs[0].dtype}")


def _require_broadcast(shape: Shape, target: Shape, what: str) -> None:
    sizes = zip(shape[::-1], target[::-1], strict=False)
    if len(shape) > len(target) or not all(size in (wanted, 1, OPEN) or wanted == OPEN for size, wanted in sizes):
        require(False, f"{what} has shape {shape}, which does not broadcast to {target}")
