import pickle

import numpy as np
import pytest

from armnn_py import layers as L
from armnn_py.backends.reference import CpuRef
from armnn_py.errors import UnsupportedError
from armnn_py.graph import Descriptor
from tests.support.layers import build_layer, floats, refusal, run_layer


class UnheardOfDescriptor(Descriptor):
    pass


class LabelledFloorDescriptor(L.FloorDescriptor):
    label: str = ""


def test_a_layer_without_a_function_is_refused_by_name():
    assert "UnheardOf" in refusal(UnheardOfDescriptor(), floats(1))


def test_a_subclass_runs_as_its_base():
    assert run_layer(LabelledFloorDescriptor("mine"), floats(1.5)) == 1


@pytest.mark.parametrize("descriptor", [L.StandInDescriptor(2, 1), L.MergeDescriptor(), L.SwitchDescriptor()])
def test_placeholders_say_that_they_do_not_run(descriptor):
    with pytest.raises(UnsupportedError, match=f"{descriptor.layer_type} layer 'under test'.*not run"):
        run_layer(descriptor, floats(1), floats(1))


def test_a_constant_gives_a_copy_that_the_caller_may_change():
    constant = build_layer(L.FloorDescriptor(), floats([1, 2])).inputs[0].layer
    workload = CpuRef().create_workload(constant)
    workload([])[0][:] = 0
    assert workload([])[0].tolist() == [1, 2]


def test_the_callers_floating_point_settings_neither_apply_nor_change():
    with np.errstate(all="raise"):
        assert run_layer(L.DivisionDescriptor(), floats(1), floats(0)) == np.inf
        assert set(np.geterr().values()) == {"raise"}


def test_workloads_pickle():
    workload = CpuRef().create_workload(build_layer(L.ActivationDescriptor("relu"), floats([0])))
    assert pickle.loads(pickle.dumps(workload))([floats([-1])]) == [0]


def test_an_empty_result_costs_nothing_however_large_the_parameters():
    side = 2**20 if np.dtype(np.intp).itemsize == 8 else 2**14  # numpy refuses a shape that it could not address
    descriptor = L.BatchToSpaceNdDescriptor((side, side))
    assert run_layer(descriptor, np.empty((0, 1, 1, 1), "f4")).shape == (0, 1, side, side)
