"""A bounds-checked decoder of the Protocol Buffers wire format, driven by declarative message classes."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, Final, NamedTuple, TypeAlias, TypeVar

import numpy as np

from armnn_py.errors import ParseError
from armnn_py.limits import LimitError, limits

if TYPE_CHECKING:
    from numpy.typing import NDArray

M = TypeVar("M", bound="Message")
_Numbers: TypeAlias = "list[Any] | array[Any]"

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_FIELDS_PER_LAYER: Final = 4
_OBJECT_COST: Final = 1  # a message or a view takes the time and memory of a further field
_MESSAGES_PER_LEVEL: Final = 3  # a graph holds a node, which holds an attribute, which holds a graph
_LONG_LIST: Final = 1024  # a forest's attributes list millions of numbers, too many to make an object of each
_SHORT_LIST: Final = 32  # such as a shape, for which numpy takes longer to start than Python does to finish
_BYTES_AT_ONCE: Final = 2**16
_PACKED_BYTES_PER_FIELD: Final = 64


class Kind(Enum):
    INT = auto()
    FLOAT = auto()
    STRING = auto()
    BYTES = auto()  # a view of the buffer
    NUMBERS = auto()  # views of the undecoded bytes of a long repeated number field, packed or not


# Looking a member up on its enum is slow enough to show in the decoder's loop.
INT, FLOAT, STRING, BYTES, NUMBERS = Kind


class _Field(NamedTuple):
    number: int
    kind: Kind | Callable[[], type[Message]]
    is_repeated: bool
    default: Any


def field(number: int, kind: Kind | Callable[[], type[Message]], default: Any = None) -> Any:
    """Declares a field. A message's class comes from a function, so that messages can hold each other."""
    return _Field(number, kind, False, default)


def repeated(number: int, kind: Kind | Callable[[], type[Message]]) -> Any:
    """Declares a list. A long one of numbers is decoded into an `array.array`."""
    return _Field(number, kind, True, ())


class Message:
    """Subclasses declare attributes with `field` and `repeated`. Undeclared fields are skipped."""

    table: ClassVar[dict[int, tuple[str, Any, bool]]]

    def __init_subclass__(cls) -> None:
        cls.table = {}
        for name, declared in list(vars(cls).items()):
            if isinstance(declared, _Field):
                cls.table[declared.number] = (name, declared.kind, declared.is_repeated)
                setattr(cls, name, declared.default)


def decode(message_type: type[M], data: memoryview) -> M:
    """Decodes a whole buffer as one message."""
    return _Decoder(data).message(message_type, 0, len(data), 0)


class _Decoder:
    def __init__(self, data: memoryview) -> None:
        self.data = data
        self.fields_left = limits.layers * _FIELDS_PER_LAYER

    def message(self, message_type: type[M], position: int, end: int, depth: int) -> M:
        if depth > limits.nesting:
            limits.check_nesting(depth // _MESSAGES_PER_LEVEL)
        self.fields_left -= _OBJECT_COST
        data, table, message = self.data, message_type.table, message_type()
        values = vars(message)
        while position < end:
            self.fields_left -= 1
            if self.fields_left < 0:
                raise _too_many_fields()
            key, start = data[position], position + 1
            if key > 127:
                key, start = self.varint(position, end)
            wire = key & 7
            if wire in (_DELIMITED, _VARINT):
                if start < end and (number := data[start]) < 128:
                    position = start + 1
                else:
                    number, position = self.varint(start, end)
                if wire == _DELIMITED:
                    start, position = position, position + number
            elif wire in (_FIXED32, _FIXED64):
                position = start + (4 if wire == _FIXED32 else 8)
            else:
                raise ParseError(f"the file is damaged: byte {position:,} does not start a field")
            if not start <= position <= end or key < 8:
                raise self.overrun(start, end)
            if (entry := table.get(key >> 3)) is None:
                continue
            name, kind, is_repeated = entry
            value: Any
            if kind is STRING and wire == _DELIMITED:
                value = str(data[start:position], "utf-8", "backslashreplace")
            elif kind is INT and wire == _VARINT:
                value = number
            elif kind is FLOAT and wire == _FIXED32:
                (value,) = struct.unpack_from("<f", data, start)
            elif kind is NUMBERS or (kind is BYTES and wire == _DELIMITED):
                value = data[start:position]
                self.fields_left -= _OBJECT_COST
            elif wire == _DELIMITED and type(kind) is not Kind:
                value = self.message(kind(), start, position, depth + 1)
            elif wire == _DELIMITED and is_repeated:
                values[name] = self.packed(values.get(name, []), kind, start, position)
                continue
            else:
                raise ParseError(f"the file is damaged: {message_type.__name__}.{name} is of the wrong type")
            if not is_repeated:
                values[name] = value
            elif name in values:
                values[name].append(value)
                if len(values[name]) == _LONG_LIST and key < 128:
                    if kind is STRING:
                        position = self.more_strings(values[name], key, position, end)
                    elif kind is INT or kind is FLOAT:
                        values[name], position = self.more_numbers(values[name], key, position, end)
            else:
                values[name] = [value]
        return message

    def varint(self, start: int, end: int) -> tuple[int, int]:
        """A signed 64-bit number, and the position after it."""
        if start + 1 < end and (first := self.data[start]) > 127 and (second := self.data[start + 1]) < 128:
            return first - 128 | second << 7, start + 2
        value = 0
        for position in range(start, min(end, start + 10)):
            byte = self.data[position]
            value |= (byte & 127) << 7 * (position - start)
            if byte < 128:
                return (value + 2**63) % 2**64 - 2**63, position + 1
        raise self.overrun(start, end)

    def packed(self, held: _Numbers, kind: Kind, start: int, end: int) -> _Numbers:
        self.fields_left -= (end - start) // _PACKED_BYTES_PER_FIELD
        if self.fields_left < 0:
            raise _too_many_fields()
        if kind is FLOAT and (end - start) % 4:
            raise self.overrun(start, end)
        if kind is INT and end - start < _SHORT_LIST and isinstance(held, list) and len(held) < _SHORT_LIST:
            while start < end:
                number, start = self.varint(start, end)
                held.append(number)
                self.fields_left -= 1
            return held
        numbers = varints([self.data[start:end]]) if kind is INT else np.frombuffer(self.data[start:end], "<f4")
        if isinstance(held, array) or len(held) + len(numbers) >= _LONG_LIST:
            return _extended(held, numbers)
        self.fields_left -= len(numbers)
        held.extend(numbers.tolist())
        return held

    def more_numbers(self, held: _Numbers, key: int, position: int, end: int) -> tuple[_Numbers, int]:
        """Takes the fields that follow with the same key, and gives the position after them."""
        read = _leading_integers if key & 7 == _VARINT else _leading_floats
        while True:
            numbers, size = read(np.frombuffer(self.data[position : min(position + _BYTES_AT_ONCE, end)], "u1"), key)
            held, position = _extended(held, numbers), position + size
            if not size:
                return held, position

    def more_strings(self, held: list[str], key: int, position: int, end: int) -> int:
        """Likewise for short strings. Those that repeat are one object, and count as one field."""
        data, known = self.data, dict[bytes, str]()
        while position + 1 < end and data[position] == key and (size := data[position + 1]) < 128:
            if (after := position + 2 + size) > end or self.fields_left < 0:
                break
            if (text := known.get(stored := data[position + 2 : after].tobytes())) is None:
                text = known[stored] = str(stored, "utf-8", "backslashreplace")
                self.fields_left -= 1
            held.append(text)
            position = after
        return position

    def overrun(self, start: int, end: int) -> ParseError:
        if end == len(self.data):
            return ParseError(
                f"the file is cut short or damaged: the field at byte {start:,} runs past its end at {end:,}; "
                "download or export it again"
            )
        return ParseError(f"the file is damaged: the field at byte {start:,} does not fit in its message")


def _extended(held: _Numbers, numbers: NDArray[Any]) -> _Numbers:
    compact = held if isinstance(held, array) else array("f" if numbers.dtype.kind == "f" else "q", held)
    compact.frombytes(numbers.tobytes())
    return compact


def _leading_floats(stream: NDArray[np.uint8], key: int) -> tuple[NDArray[Any], int]:
    """The values of the whole fields with this key that the bytes start with, and how many bytes those take."""
    fields = stream[: len(stream) // 5 * 5].reshape(-1, 5)
    count = int(np.append(fields[:, 0] != key, True).argmax())
    return fields[:count, 1:].flatten().view("<f4"), 5 * count


def _leading_integers(stream: NDArray[np.uint8], key: int) -> tuple[NDArray[Any], int]:
    """Likewise. A key is a varint too, so every second one ends a field."""
    starts = np.append(0, np.flatnonzero(stream < 128)[1::2] + 1)
    size = int(starts[np.append(stream[starts[:-1]] != key, True).argmax()])
    return varints([stream[:size].data])[1::2], size


def _too_many_fields() -> LimitError:
    return LimitError(
        f"the file has more fields than the limit of {limits.layers:,} layers allows; "
        "if you trust the model, raise armnn_py.limits.layers"
    )


def joined(chunks: Sequence[memoryview]) -> memoryview:
    """The bytes of a NUMBERS field; a view of the file if it is in one piece."""
    return chunks[0] if len(chunks) == 1 else memoryview(b"".join(chunks))


def varints(chunks: Sequence[memoryview]) -> NDArray[np.int64]:
    """The values of a NUMBERS field of integers."""
    stream = np.frombuffer(joined(chunks), np.uint8)
    if not stream.size:
        return np.empty(0, np.int64)
    ends = np.flatnonzero(stream < 128)
    lengths = np.diff(ends, prepend=-1)
    if stream[-1] > 127 or lengths.max() > 10:
        raise ParseError("the file is damaged: a list of integers is malformed")
    values = stream[ends].astype(np.uint64)
    for back in range(1, int(lengths.max())):
        longer = np.flatnonzero(lengths > back)
        values[longer] = values[longer] << np.uint64(7) | (stream[ends[longer] - back] & np.uint8(127))
    return values.view(np.int64)
