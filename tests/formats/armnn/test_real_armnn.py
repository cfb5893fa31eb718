"""Files from, and for, the real Arm NN 20.08."""

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.formats.armnn import read, serialize
from tests.support import armnn_examples as examples
from tests.support.armnn_examples import assert_same_outputs, f32, form, run, sample_inputs
from tests.support.real_armnn import needs_real_armnn, run_on_real_armnn
from tests.support.shared import SHARED, needs_shared
from tests.support.tflite import mobilenet, random_input

CASES = sorted((SHARED / "cases" / "armnn").glob("*.armnn"))
ANSWERED = [path for path in CASES if path.with_suffix(".npz").exists()]


def stored_arrays(path, side):
    with np.load(path.with_suffix(".npz")) as stored:
        return [stored[f"{side}{index}"] for index in range(sum(name.startswith(side) for name in stored))]


@needs_shared
def test_every_real_file_is_equal_after_writing_and_reading():
    for path in [*CASES, *(SHARED / "models").glob("*.armnn")]:
        network = read(path.read_bytes())
        assert form(read(serialize(network))) == form(network), path.name


@needs_real_armnn
@pytest.mark.parametrize(
    "path", [path for path in ANSWERED if path.stem != "unary_exp_f32"], ids=lambda path: path.stem
)
def test_a_rewritten_case_gives_its_stored_answer(path, tmp_path):
    ann.write_network(ann.read_network(path), tmp_path / "again.armnn", target="20.08")
    got = run_on_real_armnn((tmp_path / "again.armnn").read_bytes(), stored_arrays(path, "in"))
    assert_same_outputs(got, stored_arrays(path, "out"))


@needs_real_armnn
@pytest.mark.parametrize("name", [name for name in examples.EXAMPLES if name not in examples.REFUSED_FOR_20_08])
def test_a_lowered_layer_gives_our_answer(name):
    network = examples.EXAMPLES[name]
    inputs = sample_inputs(network)
    assert_same_outputs(run_on_real_armnn(serialize(network, "20.08"), inputs), run(network, inputs))


@needs_real_armnn
def test_outputs_of_several_types_and_producers():
    network = ann.Network()
    x = network.add_input(f32(2, 3))
    for descriptor in (ann.FloorDescriptor(), ann.SoftmaxDescriptor(), ann.ArgMinMaxDescriptor()):
        network.add_output(network.add(descriptor, x))
    inputs = sample_inputs(network)
    assert_same_outputs(run_on_real_armnn(serialize(network, "20.08"), inputs), run(network, inputs))
    network.add_output(network.add(ann.ComparisonDescriptor(), x, x), "second")
    with pytest.raises(ann.UnsupportedError, match=r"more than one output that is int32.*'second'"):
        serialize(network, "20.08")


@needs_real_armnn
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_a_converted_classifier_runs(dtype):
    network = ann.read_network(mobilenet(dtype))
    inputs = [random_input(network.inputs[0].output.info)]
    assert_same_outputs(run_on_real_armnn(serialize(network, "20.08"), inputs), run(network, inputs))
