"""The first cases of each kind, without sanitizers."""

import os

import pytest

from tests.fuzz.cases import KINDS, run_case

CASES = 4 * int(os.environ.get("ARMNN_PY_TEST_EXAMPLES", "25"))


@pytest.mark.parametrize("kind", KINDS)
def test_the_outcome_is_a_result_or_our_error(kind):
    outcomes = {run_case(kind, number) for number in range(CASES)}
    assert "ran" in outcomes
    assert kind == "sizes" or ("refused" in outcomes) == (kind not in ("graph", "decoder"))
