"""Whatever code does with Sizes, it would have done the same at any variables that the guards admit."""

import math
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armnn_py.backends.accelerated.plan.tape import TapeWriter, write_guards
from armnn_py.integers import ceil_div, even_part, round_up
from armnn_py.sizes import Size, approximately, if_less, is_one, is_traced, larger, provably_equal, smaller
from armnn_py.sizes.nodes import Trace
from armnn_py.sizes.size import variable
from armnn_py.sizes.substitution import Substitution, presumed

OPERATIONS = [
    *[operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, smaller, larger, min, max],
    *[operator.eq, operator.lt, operator.ge, ceil_div, round_up],
    lambda a, b: abs(a) - b,
    lambda a, b: if_less(a, b, a + 7, b * 2),
    lambda a, b: a if b else -a,
    lambda a, b: a * b // b,
    lambda a, b: int(a / 4 + 0.5) + b,
    lambda a, b: len(range(a % 5)) + b,
]
numbers = st.integers(-3, 12)
variables = st.tuples(numbers, numbers, numbers)
programs = st.lists(st.tuples(st.sampled_from(OPERATIONS), st.integers(0, 20), st.integers(0, 20)), max_size=7)


def run(program, given_values):
    values = [*given_values, 1, 4, -6]
    for operation, first, second in program:
        try:
            values.append(operation(values[first % len(values)], values[second % len(values)]) + 0)
        except ZeroDivisionError:
            values.append(0)
    return values


def traced(*values):
    trace = Trace()
    return trace, *[variable(trace, value) for value in values]


@settings(max_examples=400)
@given(programs, variables, st.lists(variables, max_size=30))
def test_admitted_variables_give_what_plain_ints_do(program, first, others):
    trace, *sizes = traced(*first)
    results, writer = run(program, sizes), TapeWriter()
    taped = [writer.value(each) if isinstance(each, Size) else each for each in results]
    guards, tape = write_guards(trace), writer.finish()
    assert guards.admits(first)
    for values in filter(guards.admits, (first, *others)):
        expected, computed = run(program, values), tape.values(values)
        assert list(map(Substitution(values), results)) == expected
        assert [each if isinstance(each, int) else computed[each[0]] * each[1] + each[2] for each in taped] == expected


def test_calculating_guards_only_the_signs():
    trace, rows, width = traced(5, 9)
    assert is_traced(even_part(larger(rows, 1) * width + 1, 48, 4))
    assert is_traced(approximately(rows * width * 0.3 + 20))
    assert write_guards(trace).admits((1, 100_000))
    assert not write_guards(trace).admits((-1, 9))


def test_equal_expressions_come_out_alike():
    _, a, b = traced(5, 9)
    assert a > 0
    assert provably_equal(a * 64 * b // a, 64 * b)
    assert provably_equal((a + b + 1) - b, 1 + a)
    assert is_one(a + 1 - a)
    assert not provably_equal(a + 4, b)


@pytest.mark.parametrize("use", [int, float, hash, range, np.array, np.zeros, math.sqrt, lambda size: [0] * size])
def test_whatever_needs_a_true_number_pins_the_size(use):
    trace, size = traced(5)
    use(size)
    assert [write_guards(trace).admits((value,)) for value in (4, 5, 6)] == [False, True, False]


def test_a_tape_refuses_what_overflows():
    _, size = traced(5)
    writer = TapeWriter()
    writer.value(size * size * size)
    assert [writer.finish().admits((value,)) for value in (2**20, 2**21)] == [True, False]


def test_a_presumed_size_does_not_depend_on_the_sample():
    assert [presumed(traced(value)[1] * 2 + 1, 8) for value in (3, 300)] == [17, 17]
