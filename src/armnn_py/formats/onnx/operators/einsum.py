"""Einsum, as a chain of batched matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.operators.matmul import product
from armnn_py.formats.onnx.registry import operator, same_type
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.layers.shapes import require

_ELLIPSIS = "..."


class _Term(NamedTuple):
    """A tensor with a letter for each axis. The axes of an ellipsis get characters below the alphabet."""

    tensor: Slot
    letters: str

    def size(self, letters: Sequence[str]) -> list[int]:
        return [self.tensor.shape[self.letters.index(letter)] for letter in letters]


def _unnamed(count: int) -> str:
    return "".join(map(chr, range(32 - count, 32)))


def _parse(equation: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    left, arrow, result = equation.replace(" ", "").partition("->")
    written, terms, widest = left.split(","), [], 0
    require(len(written) == len(ranks), f"{equation!r} does not have {len(ranks)} operand(s)")
    require(
        all(_is_letters(each.replace(_ELLIPSIS, "", 1)) for each in (*written, result)), f"{equation!r} is malformed"
    )
    for term, rank in zip(written, ranks, strict=True):
        count = max(rank - len(term) + len(_ELLIPSIS), 0) if _ELLIPSIS in term else 0
        terms.append(term.replace(_ELLIPSIS, _unnamed(count)))
        widest = max(widest, count)
        require(len(terms[-1]) == rank, f"{term!r} does not fit rank {rank}")
    if not arrow:
        result = _ELLIPSIS + "".join(sorted(each for each in left if each.isalpha() and left.count(each) == 1))
    result = result.replace(_ELLIPSIS, _unnamed(widest))
    require(
        len(set(result) & set("".join(terms))) == len(result), f"the result of {equation!r} repeats or invents an axis"
    )
    return terms, result


def _is_letters(text: str) -> bool:
    return all(each.isascii() and each.isalpha() for each in text)


def _outline(op: Builder) -> Sequence[TensorInfo]:
    shapes = [slot.info.shape for slot in op.inputs if slot and slot.info.shape is not None]
    if len(shapes) < len(op.inputs):
        return same_type(op)
    terms, result = _parse(op.attributes["equation"], list(map(len, shapes)))
    known = {
        letter: size
        for term, shape in zip(terms, shapes, strict=True)
        for letter, size in zip(term, shape, strict=True)
        if size > 1
    }
    return [op.first.info.with_shape(known.get(letter, OPEN) for letter in result)]


@operator("Einsum", outline=_outline)
def einsum(op: Builder, first: Slot, *others: Slot, equation: str) -> Slot:
    tensors = (first, *others)
    letters, result = _parse(equation, [len(op.sizes(each)) for each in tensors])
    total, *terms = (_diagonal(op, _Term(*pair)) for pair in zip(tensors, letters, strict=True))
    for position, term in enumerate(terms):
        total = _contract(op, total, term, result + "".join(each.letters for each in terms[position + 1 :]))
    return _arranged(op, _summed(op, total, result), result)


def _arranged(op: Builder, term: _Term, letters: Sequence[str]) -> Slot:
    axes = [term.letters.index(letter) for letter in letters]
    return term.tensor if axes == sorted(axes) else op.transpose(term.tensor, axes)


def _summed(op: Builder, term: _Term, kept: str) -> _Term:
    axes = [axis for axis, letter in enumerate(term.letters) if letter not in kept]
    letters = "".join(letter for letter in term.letters if letter in kept)
    return _Term(op.reduce(ReduceOperation.SUM, term.tensor, axes, keep_dims=False), letters)


def _diagonal(op: Builder, term: _Term) -> _Term:
    """The term with no letter twice."""
    x, letters = term
    for first, letter in enumerate(letters):
        if (second := letters.find(letter, first + 1)) >= 0:
            require(x.shape[first] == x.shape[second], f"the axes named {letter!r} differ in size")
            rest = [axis for axis in range(len(letters)) if axis not in (first, second)]
            squares = op.flatten(op.transpose(x, [*rest, first, second]), len(rest), len(letters))
            shorter = "".join(letters[axis] for axis in rest) + letter
            return _diagonal(op, _Term(op.part(squares, -1, None, None, x.shape[first] + 1), shorter))
    return term


def _contract(op: Builder, a: _Term, b: _Term, needed: str) -> _Term:
    # An axis of size 1 beside a longer one broadcasts, which is as if only the longer were there.
    stretched = {each for each in a.letters if each in b.letters and a.size(each) != b.size(each)}
    require(all(1 in a.size(each) + b.size(each) for each in stretched), "axes of one name differ in size")
    a, b = (
        _summed(op, term, "".join(each for each in term.letters if each not in stretched or term.size(each) != [1]))
        for term in (a, b)
    )
    a, b = _summed(op, a, needed + b.letters), _summed(op, b, needed + a.letters)
    batch = [each for each in a.letters if each in b.letters and each in needed]
    inner = [each for each in a.letters if each in b.letters and each not in needed]
    rows = [each for each in a.letters if each not in b.letters]
    columns = [each for each in b.letters if each not in a.letters]

    def matrices(term: _Term, down: list[str], across: list[str]) -> Slot:
        shape = (*term.size(batch), math.prod(term.size(down)), math.prod(term.size(across)))
        return op.reshape(_arranged(op, term, batch + down + across), shape)

    result = product(op, matrices(a, rows, inner), matrices(b, inner, columns))
    return _Term(op.reshape(result, a.size(batch + rows) + b.size(columns)), "".join(batch + rows + columns))
