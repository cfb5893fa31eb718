import itertools

import pytest

from armnn_py import layers
from armnn_py.optimizer.passes import recurrence
from tests.support.lstm import BATCH, DEPTH, UNITS, float_parameters, state_width
from tests.support.rewriting import Graph, apply, assert_untouched, kinds


def one_step(g, descriptor):
    inputs = [g.input(BATCH, width) for width in (DEPTH, state_width(descriptor), UNITS)]
    return g.add(descriptor, *inputs, *float_parameters(descriptor))


@pytest.mark.parametrize("parts", list(itertools.product([False, True], repeat=4)), ids=str)
def test_a_step_is_a_sequence_of_one(parts):
    g = Graph()
    apply(g.returning(*one_step(g, layers.LstmDescriptor(*parts, 4, 0.8, 0.6))[1:]), *recurrence.RULES)
    assert kinds(g) == ["Reshape", "UnidirectionalSequenceLstm"]


def test_a_step_whose_scratch_buffer_is_read_stays():
    g = Graph()
    assert_untouched(g.returning(*one_step(g, layers.LstmDescriptor())), *recurrence.RULES)
