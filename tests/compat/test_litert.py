import numpy as np
import pytest

import armnn_py as ann
from armnn_py.compat import litert
from tests.support.litert import assert_agree, invoke, litert_interpreter
from tests.support.shared import SHARED, needs_shared
from tests.support.tflite import ModelBuilder, mobilenet, random_input


def ours(model, **options):
    interpreter = litert.Interpreter(model_content=model, **options)
    interpreter.allocate_tensors()
    return interpreter


def assert_same_details(given, expected):
    np.testing.assert_equal(given, expected)
    assert repr(given) == repr(expected)  # the types too


def image(shape=(1, 32, 32, 3), dtype="float32"):
    return random_input(ann.TensorInfo(shape, dtype))


def two_signatures():
    builder = ModelBuilder()
    a, b = builder.input([-1]), builder.input([-1])
    total, difference = builder.operator("ADD", [a, b]), builder.operator("SUB", [a, b])
    builder.signature("both", {"b": b, "a": a}, {"total": total, "difference": difference})
    builder.outputs(total, difference)
    builder.begin_subgraph()
    negated = builder.operator("NEG", [x := builder.input([2])])
    builder.signature("negate", {"x": x}, {"y": negated})
    return builder.finish(negated)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_details_and_results_are_litert_s(dtype):
    model, x = mobilenet(dtype, batch=-1), image(dtype=dtype)
    mine, real = ours(model, num_threads=2), litert_interpreter(model)
    assert_same_details(mine.get_input_details(), real.get_input_details())
    assert_same_details(mine.get_output_details(), real.get_output_details())
    assert_same_details(mine.get_tensor_details()[1], real.get_tensor_details()[1])
    np.testing.assert_array_equal(mine.get_tensor(1), real.get_tensor(1))
    assert_agree(invoke(mine, [x]), invoke(real, [x]), steps=3)


@needs_shared
@pytest.mark.parametrize("name", ["ssd_mobilenet_v1_coco_uint8", "blazeface_short_range_fp16", "mnist_lstm_int8"])
def test_details_of_published_models(name):
    path = SHARED / "models" / f"{name}.tflite"
    mine, real = litert.Interpreter(path), litert_interpreter(path.read_bytes(), "AUTO")
    mine.allocate_tensors()
    assert_same_details(mine.get_input_details(), real.get_input_details())
    assert_same_details(mine.get_output_details(), real.get_output_details())
    assert mine.get_signature_list() == real.get_signature_list()


@pytest.mark.parametrize("batch", [-1, 1])
def test_inputs_resize_whether_or_not_the_file_says_so(batch):
    model = mobilenet(batch=batch)
    mine, real = ours(model), litert_interpreter(model)
    for shape in [(3, 32, 32, 3), (2, 17, 40, 3), (1, 32, 32, 3)]:
        for interpreter in (mine, real):
            interpreter.resize_tensor_input(0, shape)
            interpreter.allocate_tensors()
        assert_same_details(mine.get_input_details(), real.get_input_details())
        assert_same_details(mine.get_output_details(), real.get_output_details())
        assert_agree(invoke(mine, [image(shape)]), invoke(real, [image(shape)]))


def test_tensor_gives_the_live_memory_and_get_tensor_a_copy():
    interpreter = ours(model := mobilenet())
    output = interpreter.get_output_details()[0]["index"]
    pixels, scores = interpreter.tensor(0), interpreter.tensor(output)
    pixels()[0] = image()[0]
    interpreter.invoke()
    kept = interpreter.get_tensor(output)
    assert_agree([scores()], ann.load(model).run(image()))
    pixels().fill(0)
    interpreter.invoke()
    assert not np.array_equal(scores(), kept)


def test_signature_runners():
    mine, real = litert.Interpreter(model_content=two_signatures()), litert_interpreter(two_signatures())
    assert (mine.get_signature_list(), mine.num_subgraphs()) == (real.get_signature_list(), 2)
    for key, inputs in [("both", {"a": image([3]), "b": np.ones(3, np.float32)}), ("negate", {"x": image([5])})]:
        runner, expected = mine.get_signature_runner(key), real.get_signature_runner(key)
        assert_same_details(runner(**inputs), expected(**inputs))
        assert_same_details(runner.get_input_details(), expected.get_input_details())
    with pytest.raises(ValueError, match="must be one of"):
        mine.get_signature_runner()
    with pytest.raises(ValueError, match=r"takes the inputs \['x'\]"):
        mine.get_signature_runner("negate")(y=image([2]))


def test_computed_tensors_are_kept_on_request():
    builder = ModelBuilder()
    middle = builder.operator("NEG", [builder.input([2])])
    model = builder.finish(builder.operator("RELU", [middle]))
    interpreter = ours(model, experimental_preserve_all_tensors=True)
    invoke(interpreter, [np.float32([1, -2])])
    assert interpreter.get_tensor(middle).tolist() == [-1, 2]
    with pytest.raises(ValueError, match="experimental_preserve_all_tensors"):
        ours(model).get_tensor(middle)


@needs_shared
def test_state_carries_over_until_it_is_reset():
    interpreter, x = ours((SHARED / "models" / "mnist_lstm_float.tflite").read_bytes()), image((1, 28, 28)) / 9
    (first,), (second,) = invoke(interpreter, [x]), invoke(interpreter, [x])
    interpreter.reset_all_variables()
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(invoke(interpreter, [x])[0], first)


@pytest.mark.parametrize(
    ("misuse", "kind", "message"),
    [
        (lambda it: it.set_tensor(0, np.zeros((1, 32, 32, 3))), ValueError, "takes float32, not float64"),
        (lambda it: it.set_tensor(0, image()[0]), ValueError, r"not \[32, 32, 3\]"),
        (lambda it: it.get_tensor(999), ValueError, "no tensor 999"),
        (lambda it: it.resize_tensor_input(0, [1, 9, 9, 3], strict=True), RuntimeError, "strict"),
        (lambda it: (it.resize_tensor_input(0, [2, 32, 32, 3]), it.invoke()), RuntimeError, "allocate_tensors"),
        (lambda it: type(it)(model_content=b"not a model, just words"), ValueError, "text"),
        (lambda it: type(it)(model_content=mobilenet(), num_threads=0), ValueError, "num_threads"),
        (lambda it: type(it)(), ValueError, "model_path"),
    ],
)
def test_misuse_raises_what_litert_raises(misuse, kind, message):
    with pytest.raises(kind, match=message) as caught:
        misuse(ours(mobilenet()))
    assert isinstance(caught.value, ann.ArmnnError)
    real = litert_interpreter(mobilenet())
    with pytest.raises(kind):
        misuse(real)


@pytest.mark.parametrize(
    ("listed", "used"),
    [("CpuRef", ("CpuRef",)), ("Absent,CpuRef", ("CpuAcc", "CpuRef")), ("CpuAcc", ("CpuAcc", "CpuRef"))],
)
def test_a_program_for_arm_nn_s_delegate_runs(listed, used):
    delegate = litert.load_delegate("libarmnnDelegate.so", {"backends": listed, "logging-severity": "info"})
    assert delegate.backends == used
    results = invoke(ours(mobilenet(), experimental_delegates=[delegate]), [image()])
    np.testing.assert_array_equal(results, ann.load(mobilenet(), backends=used).run(image()))


@pytest.mark.parametrize(("given", "options"), [("true", {"FastMathEnabled": True}), ("false", {})])
def test_the_delegate_s_fast_math(given, options):
    delegate = litert.load_delegate("libarmnnDelegate.so", {"enable-fast-math": given})
    assert delegate.options.for_backend("CpuAcc") == options


@pytest.mark.parametrize("kind", [OSError, ValueError])
def test_what_is_missing_is_caught_either_way(kind, tmp_path):
    with pytest.raises(kind, match="libedgetpu"):
        litert.load_delegate("libedgetpu.so.1")
    with pytest.raises(kind, match=r"absent\.tflite"):
        litert.Interpreter(tmp_path / "absent.tflite")


def test_a_resized_output_takes_its_own_shape_when_it_is_allocated():
    shapes = []
    for interpreter in (ours(mobilenet()), litert_interpreter(mobilenet())):
        interpreter.resize_tensor_input(0, [3, 32, 32, 3])
        interpreter.resize_tensor_input(interpreter.get_output_details()[0]["index"], [5, 10])
        shapes.append(interpreter.get_output_details()[0]["shape"].tolist())
        interpreter.allocate_tensors()
        shapes.append(interpreter.get_output_details()[0]["shape"].tolist())
    assert shapes == [[5, 10], [3, 10]] * 2


def test_variable_tensors_can_be_read_written_and_reset():
    builder = ModelBuilder()
    x, variable = builder.input([2]), builder.tensor([2], is_variable=True)
    interpreter = ours(builder.finish(builder.operator("ADD", [x, variable])))
    assert interpreter.get_tensor(variable).tolist() == [0, 0]
    interpreter.set_tensor(variable, np.float32([1, 2]))
    assert invoke(interpreter, [np.float32([10, 10])])[0].tolist() == [11, 12]
    interpreter.reset_all_variables()
    assert interpreter.tensor(variable)().tolist() == [0, 0]


@needs_shared
@pytest.mark.parametrize("name", ["mnist_lstm_float", "mnist_lstm_int8"])
def test_an_lstm_s_variables_are_litert_s(name):
    model = (SHARED / "models" / f"{name}.tflite").read_bytes()
    mine, real = ours(model), litert_interpreter(model)
    (lstm,) = [each for each in mine._get_ops_details() if "LSTM" in each["op_name"]]
    x, state = image((1, 28, 28), mine.get_input_details()[0]["dtype"]), lstm["inputs"][18]
    np.testing.assert_array_equal(mine.get_tensor(state), real.get_tensor(state))
    invoke(mine, [x]), invoke(real, [x])
    assert_agree([mine.get_tensor(state)], [real.get_tensor(state)], steps=3)


def test_operators_and_signatures_are_listed_as_in_litert():
    mine, real = ours(two_signatures()), litert_interpreter(two_signatures())
    assert_same_details(mine._get_ops_details(), real._get_ops_details())
    assert mine._get_full_signature_list() == real._get_full_signature_list()
