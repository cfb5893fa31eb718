"""The machinery behind PyArmNN's descriptors: typed `m_` fields on a mutable object that compares by value."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from armnn_py.compat.pyarmnn.constants import CONSTANTS, native_member, snake_case
from armnn_py.compat.pyarmnn.tensor_info import copy_shape, shape_of


def _size(value: Any) -> int:
    if operator.index(value) < 0:
        raise TypeError(f"{value} is negative")
    return operator.index(value)


def _real(value: Any) -> float:
    if isinstance(value, str):
        raise TypeError("it is text")
    return float(np.float32(float(value)))


def _list_of(convert: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    def converted(values: Any) -> list[Any]:
        if not isinstance(values, list | tuple | np.ndarray):
            raise TypeError(f"{values!r} is not a list or a tuple")
        return [convert(value) for value in values]

    return converted


def _pair(value: Any) -> tuple[int, ...]:
    if len(pair := tuple(_list_of(_size)(value))) != 2:
        raise TypeError(f"{value!r} is not a pair")
    return pair


class PermutationVector:
    def __init__(self, dimMappings: tuple[int, ...]) -> None:
        self._mapping: list[int] = _list_of(_size)(dimMappings)

    def GetSize(self) -> int:
        return len(self._mapping)

    def IsInverse(self, other: PermutationVector) -> bool:
        size = len(self)
        return len(other) == size and all(to < size and other[to] == axis for axis, to in enumerate(self))

    def __getitem__(self, index: int) -> int:
        return self._mapping[index]

    def __iter__(self) -> Iterator[int]:
        return iter(self._mapping)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PermutationVector) and self._mapping == other._mapping

    def __repr__(self) -> str:
        return f"PermutationVector({tuple(self)})"

    __len__ = GetSize


class Field(NamedTuple):
    """`convert` checks and copies what is assigned; `native` turns the result into armnn_py's value."""

    convert: Callable[[Any], Any]
    default: Any
    native: Callable[[Any], Any] = copy.copy

    def __call__(self, default: Any) -> Field:
        return self._replace(default=default)


def choice(constant: str) -> Field:
    """A field that holds a constant of the same group as its default."""
    group = constant.partition("_")[0]
    return Field(operator.index, CONSTANTS[constant], lambda number: native_member(group, number))


SIZE = Field(_size, 0)
INTEGER = Field(operator.index, 0)
REAL = Field(_real, 0.0)
FLAG = Field(lambda value: bool(operator.index(value) if not isinstance(value, np.bool_) else value), False)
SIZES = Field(_list_of(_size), [])
INTEGERS = Field(_list_of(operator.index), [])
PAIRS = Field(_list_of(_pair), [])
SHAPE = Field(copy_shape, shape_of(()), tuple)
PERMUTATION = Field(lambda mapping: PermutationVector(tuple(mapping)), (), tuple)


class DescriptorBase:
    """`_arguments` are the fields that the constructor takes, in order; as keywords they start in lower case."""

    _fields: ClassVar[dict[str, Field]] = {}
    _arguments: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        keywords = {name[0].lower() + name[1:]: name for name in self._arguments}
        if len(args) > len(keywords) or not kwargs.keys() <= set(list(keywords)[len(args) :]):
            raise TypeError(f"{type(self).__name__} takes {', '.join(keywords) or 'no arguments'}")
        values = {name: field.default for name, field in self._fields.items()}
        values.update(zip(self._arguments, args, strict=False))
        values.update((keywords[keyword], value) for keyword, value in kwargs.items())
        for name, value in values.items():
            setattr(self, f"m_{name}", value)

    def __setattr__(self, name: str, value: Any) -> None:
        if field := self._fields.get(name.removeprefix("m_")):
            try:
                value = field.convert(value)
            except TypeError as error:
                raise TypeError(f"{type(self).__name__}.{name} cannot be {value!r}: {error}") from None
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in vars(self).items())})"

    def native_fields(self) -> dict[str, Any]:
        """The values under armnn_py's spelling of their names."""
        return {snake_case(name): field.native(getattr(self, f"m_{name}")) for name, field in self._fields.items()}
