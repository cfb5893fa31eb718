"""Immutable values with named fields: a frozen dataclass that generates no code at import."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from functools import lru_cache
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from armnn_py.errors import InvalidArgumentError
from armnn_py.sizes import Size, as_size


def single_precision(value: Any) -> float:
    """The shortest decimal that is the same float32, which is all that model files can store.

    Integers of up to 64 bits stay exact, for fields that serve integer tensors too.
    """
    if isinstance(value, int | np.integer) and int(value).bit_length() <= 64:
        return int(value)
    return _shortest_float32(number) if (number := float(value)) else number  # the cache would take -0.0 for 0.0


@lru_cache(256)
def _shortest_float32(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(str(np.float32(value)))


def _freeze(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    return tuple(map(_freeze, value)) if isinstance(value, (list, tuple, range)) else value


def _integers(values: Any) -> tuple[int, ...]:
    return tuple(map(as_size, values if type(values) is tuple else _freeze(values)))


def _pair(values: Any) -> tuple[int, ...]:
    first, second = _integers(values)
    return first, second


def _flag(value: Any) -> bool:
    if isinstance(value, str):  # "false" would be true
        raise TypeError("it must be True or False")
    return bool(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("it must be a str")
    return value


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "bool": _flag,
    "int": as_size,
    "float": single_precision,
    "str": _text,
    "Shape": _integers,
    "tuple[int, ...]": _integers,
    "tuple[int, int]": _pair,
    "tuple[tuple[int, ...], ...]": lambda rows: tuple(map(_integers, rows)),
    "tuple[tuple[int, int], ...]": lambda rows: tuple(map(_pair, rows)),
}


def _converter(annotation: str, default: object) -> Callable[[Any], Any]:
    return type(default) if isinstance(default, Enum) else _CONVERTERS.get(annotation, _freeze)


@dataclass_transform(frozen_default=True)
class Record:
    """Subclasses declare fields as annotated attributes, each with a default.

    Values are converted to the field's type, so that lists, arrays and enum names are all accepted
    and equal records compare and hash alike.
    """

    _defaults: ClassVar[dict[str, Any]] = {}
    _converters: ClassVar[dict[str, Callable[[Any], Any]]] = {}

    def __init_subclass__(cls) -> None:
        cls._defaults, cls._converters = dict(cls._defaults), dict(cls._converters)
        for name, annotation in cls.__annotations__.items():
            text = annotation.__name__ if type(annotation) is type else str(annotation)
            if "ClassVar" not in text:
                cls._defaults[name] = getattr(cls, name)
                cls._converters[name] = _converter(text, cls._defaults[name])

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(self._defaults, args, strict=False), **kwargs)
        if len(given) < len(args) + len(kwargs):
            raise InvalidArgumentError(f"{type(self).__name__} takes each of these once: {self._field_list()}")
        self._assign(self._defaults, given)

    def _assign(self, base: dict[str, Any], changes: dict[str, Any]) -> None:
        fields = vars(self)
        fields.update(base)
        for name, value in changes.items():
            if name not in self._converters:
                raise InvalidArgumentError(f"{type(self).__name__} has no field {name!r}, only: {self._field_list()}")
            try:
                fields[name] = self._converters[name](value)
            except (TypeError, ValueError, OverflowError) as error:
                raise InvalidArgumentError(f"{type(self).__name__}.{name} cannot be {value!r}: {error}") from None

    def _field_list(self) -> str:
        return ", ".join(self._defaults) or "(no fields)"

    def fields(self) -> dict[str, Any]:
        """Every field by name, in declaration order."""
        return {name: getattr(self, name) for name in self._defaults}

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        copy = object.__new__(type(self))
        copy._assign(self.fields(), changes)
        return copy

    def with_sizes(self, substitution: Callable[[Any], Any]) -> Self:
        """A copy with its traced sizes replaced, if it has any."""
        fields = {name: value for name, value in self.fields().items() if type(value) in (Size, tuple)}
        changed = {name: new for name, old in fields.items() if (new := substitution(old)) is not old}
        return self.replace(**changed) if changed else self

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; use replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        changed = (
            f"{name}={value.name if isinstance(value, Enum) else repr(value)}"
            for name, value in self.fields().items()
            if value != self._defaults[name]
        )
        return f"{type(self).__name__}({', '.join(changed)})"
