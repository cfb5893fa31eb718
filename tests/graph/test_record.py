import pickle
from enum import StrEnum
from typing import ClassVar

import numpy as np
import pytest

from armnn_py.errors import InvalidArgumentError
from armnn_py.record import Record


class Colour(StrEnum):
    RED = "red"
    BLUE = "blue"


class Sample(Record):
    kind: ClassVar[str] = "sample"
    count: int = 1
    weight: float = 0.0
    colour: Colour = Colour.RED
    sizes: tuple[int, ...] = ()
    pads: tuple[tuple[int, int], ...] = ()
    name: str = ""


class Extended(Sample):
    enabled: bool = False


def test_fields_are_inherited_in_order_and_exclude_class_variables():
    assert list(Extended().fields()) == ["count", "weight", "colour", "sizes", "pads", "name", "enabled"]
    assert Extended(3, 0.5).weight == 0.5


def test_equal_values_of_other_types_make_equal_records():
    plain = Sample(2, 0.1, Colour.BLUE, (1, 2), ((0, 1),))
    loose = Sample(np.int8(2), np.float32(0.1), "blue", np.array([1, 2]), [[0, 1]])
    assert plain == loose
    assert hash(plain) == hash(loose)
    assert type(loose.count) is type(loose.sizes[0]) is int
    assert Sample() != Extended()


def test_floats_have_single_precision_but_integers_stay_exact():
    assert Sample(weight=1 / 3).weight == 0.33333334
    assert Sample(weight=1e300).weight == float("inf")
    assert Sample(weight=2**63 - 1).weight == 2**63 - 1


@pytest.mark.parametrize(
    "fields",
    [
        {"count": 1.5},
        {"weight": "heavy"},
        {"weight": 10**400},
        {"colour": "green"},
        {"sizes": 3},
        {"sizes": [[1]]},
        {"pads": [1, 2]},
        {"pads": [[1, 2, 3]]},
        {"name": 5},
        {"enabled": "false"},
        {"missing": 0},
    ],
)
def test_a_bad_value_is_refused_by_field_name(fields):
    with pytest.raises(InvalidArgumentError, match=next(iter(fields))):
        Extended(**fields)


def test_a_field_cannot_be_given_twice():
    with pytest.raises(InvalidArgumentError, match="once"):
        Sample(1, count=2)


def test_records_are_immutable_and_replace_copies():
    record = Sample(2)
    with pytest.raises(AttributeError, match="replace"):
        record.count = 3
    with pytest.raises(AttributeError, match="immutable"):
        del record.count
    assert (record.replace(name="b"), record) == (Sample(2, name="b"), Sample(2))


def test_repr_shows_only_what_differs_from_the_defaults():
    assert repr(Sample(colour="blue", sizes=[4])) == "Sample(colour=BLUE, sizes=(4,))"


def test_pickling_keeps_the_value():
    assert pickle.loads(pickle.dumps(Extended(5, enabled=True))) == Extended(5, enabled=True)
