"""A decoder's prompt and its tokens, as the guide's loop runs them."""

import numpy as np
import pytest

from tests.support.decoders import CACHES, DEPTH, SHARED_HEADS, VOCABULARY, spelled_out_decoder
from tests.support.onnx import load, peer_results


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("threads", [1, 3])
def test_one_plan_serves_the_prompt_and_every_token(batch, threads):
    proto = spelled_out_decoder()
    model = load(proto, state=CACHES, threads=threads)
    past, seen = [np.zeros((batch, SHARED_HEADS, 0, DEPTH), np.float32)] * 2, 0
    for count in (60, 1, 1, 3, 1, 130, 1):
        positions = np.tile(seen + np.arange(count), (batch, 1))
        seen += count
        mask = np.ones((batch, seen), np.int64)
        mask[-1, 5:9] = 0
        feed = {"input_ids": positions**2 % VOCABULARY, "position_ids": positions, "attention_mask": mask}
        expected, *past = peer_results(proto, feed | dict(zip(CACHES, past, strict=True)))
        np.testing.assert_allclose(model.run(feed)[0], expected, atol=1e-4)
    assert model._specializer.trace_count == 1
    kernels = {
        step.kernel.split("_f32")[0]
        for step in model.profile(feed | {"attention_mask": np.ones((batch, seen + 1), int)})
    }
    assert {"attention", "rotary"} <= kernels
    assert not model.fallbacks
