"""Damage to a file: to its bytes, or to its fields, so that it still parses and the damage reaches further in."""

import copy
import math

import numpy as np

from armnn_py.errors import InvalidArgumentError
from armnn_py.formats.flatbuffer.reader import read_flatbuffer
from armnn_py.formats.flatbuffer.writer import write_flatbuffer

_SMALL = (0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 9, 13, 17, -1, -1, -2, -3)
_EXTREME = (127, 255, 256, 1000, 2**15, 2**16, 2**20, 2**30, 2**31 - 1, -(2**31), 2**32 - 1, 2**40, 2**63 - 1, -(2**63))
_REALS = (0.0, -0.0, -1.0, 0.5, 2.0, 1e-45, 1e-38, 1e-20, 1e-9, 1e9, 1e20, 3e38, -3e38, math.inf, -math.inf, math.nan)


def odd_integer(dice, old=0):
    return dice.choice(dice.choice((_SMALL, _SMALL, _EXTREME, (old + 1, old - 1, 2 * old, -old))))


def odd_real(dice):
    return dice.choice(_REALS)


def poisoned(array, dice):
    """A copy with one odd element."""
    array = np.array(array)
    if array.size and array.dtype.kind in "biuf":
        at = dice.randrange(array.size)
        value = odd_real(dice) if array.dtype.kind == "f" else (odd_integer(dice, int(array.flat[at])) + 2**63) % 2**64
        with np.errstate(all="ignore"):
            array.flat[at] = np.array(value if array.dtype.kind == "f" else value - 2**63).astype(array.dtype)
    return array


def mutate_bytes(content, dice):
    data = bytearray(content)
    for _ in range(dice.choice((1, 1, 1, 2, 4, 16))):
        at, length, chance = dice.randrange(len(data)), dice.randint(1, 16), dice.random()
        if chance < 0.3:
            data[at] ^= 1 << dice.randrange(8)
        elif chance < 0.6:
            data[at] = dice.choice((0, 1, 0x7F, 0x80, 0xFF, dice.randrange(256)))
        elif chance < 0.85:
            data[at & ~3 : (at & ~3) + 4] = (odd_integer(dice, len(data)) % 2**32).to_bytes(4, "little")
        elif chance < 0.93:
            data[at : at + length] = data[dice.randrange(len(data)) :][:length]
        else:
            del data[at + 1 : dice.choice((at + length, None))]
    return bytes(data)


def _mutate_list(items, dice):
    """Drops, repeats or swaps items."""
    first, second = dice.randrange(len(items)), dice.randrange(len(items))
    change = dice.choice(("drop", "drop", "repeat", "swap"))
    if change == "drop":
        return [*items[:first], *items[first + 1 :]]
    if change == "repeat":
        return [*items[:first], items[second], *items[first:]]
    items = list(items)
    items[first], items[second] = items[second], items[first]
    return items


def _flatbuffer_places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list | tuple):
            yield from _flatbuffer_places(item)
        is_absent = item is None or (isinstance(item, np.ndarray | tuple) and not len(item))
        if not isinstance(value, tuple) and not is_absent:
            yield value, key


def _mutated_value(old, dice):
    if isinstance(old, bool):
        return not old
    if isinstance(old, int):
        return odd_integer(dice, old)
    if isinstance(old, float):
        return odd_real(dice)
    if isinstance(old, np.ndarray):
        if old.dtype == np.uint8 and old.size % 4 == 0 and dice.random() < 0.7:  # a tensor's data
            return poisoned(old.view(dice.choice((np.int32, np.float32))), dice).view(np.uint8)
        return poisoned(old, dice) if dice.random() < 0.7 else np.array(_mutate_list(old, dice), old.dtype)
    if isinstance(old, list):
        return old and _mutate_list(old, dice)
    if isinstance(old, tuple):  # a union
        return dice.choice((old[0], old[0] + 1, 0)), None
    return "" if isinstance(old, str) else {}


def mutate_flatbuffer(content, dice, schema, identifier=None):
    original = read_flatbuffer(content, schema)
    while True:
        root = copy.deepcopy(original)
        for _ in range(dice.choice((1, 1, 1, 2, 3))):
            container, key = dice.choice(list(_flatbuffer_places(root)))
            container[key] = _mutated_value(container[key], dice)
        try:
            return write_flatbuffer(root, schema, identifier)
        except (InvalidArgumentError, KeyError):  # the value does not fit its field, or a struct lacks one
            continue


def _protobuf_places(message):
    for field, value in message.ListFields():
        if field.name not in ("doc_string", "producer_name", "ir_version"):
            yield message, field, value
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _protobuf_places(child)


def mutate_onnx(content, dice):
    from armnn_py.formats.onnx.registry import supported_operators
    from tests.support.onnx import onnx

    model = onnx.ModelProto.FromString(content)
    names = ["", "nowhere", *(name for node in model.graph.node for name in (*node.input, *node.output))]

    def changed(field, old):
        if isinstance(old, str):
            return dice.choice(supported_operators() if field.name == "op_type" else names)
        if isinstance(old, bytes):
            stored = np.frombuffer(old, np.uint8 if len(old) % 4 else dice.choice((np.int32, np.float32)))
            return poisoned(stored, dice).tobytes() if dice.random() < 0.8 else old[:-1]
        return _mutated_value(old, dice)

    for _ in range(dice.choice((0, 1, 1, 1, 2, 3))):
        message, field, value = dice.choice(list(_protobuf_places(model)) or [(model, None, None)])
        try:
            if hasattr(value, "ListFields"):
                message.ClearField(field.name)
            elif not hasattr(value, "extend"):
                setattr(message, field.name, changed(field, value))
            elif field.message_type or dice.random() < 0.3:
                items = copy.deepcopy(_mutate_list(list(value), dice))
                del value[:]
                value.extend(items)
            else:
                at = dice.randrange(len(value))
                value[at] = changed(field, value[at])
        except (ValueError, TypeError, AttributeError):  # the value does not fit its field, or nothing is left
            continue
    return model.SerializeToString()
