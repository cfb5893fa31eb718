"""Random operators."""

import pickle

import numpy as np
import pytest

from tests.support.onnx import Fed, feeds, floats, load, model, node, onnx, single


@pytest.mark.parametrize("x", [Fed(floats(50, 200), (0,)), floats(50, 200)], ids=["open", "constant"])
@pytest.mark.parametrize(
    ("operator", "attributes", "deviation"),
    [("RandomNormalLike", {"mean": 3.0, "scale": 2.0}, 2), ("RandomUniformLike", {"low": 0.0, "high": 6.0}, 3**0.5)],
)
def test_noise_is_new_for_every_node_and_call(operator, attributes, deviation, x):
    nodes = [node(operator, "x", name, **attributes) for name in "yz"]
    noisy = load(model(nodes, {"x": x}, "y z"))
    draws = [each.run(feeds({"x": x})) for each in (noisy, noisy, pickle.loads(pickle.dumps(noisy)))]
    draws = np.reshape(draws, (6, -1))
    np.testing.assert_allclose([draws.mean(), draws.std()], [3, deviation], atol=0.1)
    np.testing.assert_allclose(np.corrcoef(draws), np.eye(6), atol=0.1)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_uniform_values_stay_below_the_upper_bound(dtype):
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    (values,) = load(single("RandomUniform", shape=[50_000], dtype=code, low=-1.0, high=1.0)[0]).run([])
    assert values.dtype == dtype
    assert -1 <= values.min() < -0.99 < 0.99 < values.max() < 1
