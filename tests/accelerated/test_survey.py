"""The figures that proofs of exactness rest on."""

import numpy as np
import pytest

from armnn_py.backends.accelerated.gemm.packing import stored_weights
from armnn_py.backends.accelerated.plan.steps import run_now
from armnn_py.backends.accelerated.plan.target import Target, available_instruction_sets


@pytest.mark.parametrize("isa", available_instruction_sets())
@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", 0), ("int8", -128), ("uint8", 3), ("uint8", 255)])
@pytest.mark.parametrize("step", [1, -2])
def test_survey(isa, dtype, zero_point, step):
    values = np.random.default_rng(0).integers(0, 256, (5, 3, 3, 67)).astype(dtype)[..., ::step]
    flip, found = -128 * (dtype == "uint8"), np.zeros((3, 5), np.int32)
    arguments = dict(zip(("totals", "magnitudes", "largest"), found, strict=True), source=stored_weights(values))
    run_now(Target(isa), 1, "survey_q8", 5, 0, flip=flip, zero_point=zero_point + flip, **arguments)
    weights = values.reshape(5, -1).astype(int) - zero_point
    np.testing.assert_array_equal(found, [weights.sum(1), abs(weights).sum(1), abs(weights).max(1)])
