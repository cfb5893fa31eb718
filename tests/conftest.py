import os
import sys

import pytest
from hypothesis import HealthCheck, settings

# The peers that serve as oracles would otherwise report usage over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None
os.environ.pop("ARMNN_PY_CACHE", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("ARMNN_PY_TEST_EXAMPLES", "25")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    """Narrows the list that tests loop over. The package itself can still use every instruction set."""
    if count := int(os.environ.get("ARMNN_PY_TEST_BEST_SETS", "0")):
        from armnn_py.backends import accelerated

        best = accelerated.available_instruction_sets()[-count:]
        accelerated.available_instruction_sets = lambda: best


@pytest.fixture
def fp16_on_any_cpu(monkeypatch):
    """`reduce_fp32_to_fp16` does on CpuAcc what it does where the CPU has float16 arithmetic."""
    monkeypatch.setattr("armnn_py.backends.accelerated.CpuAcc.wants_fp16", lambda backend: True)


@pytest.fixture(autouse=True)
def _strict_tracing(monkeypatch):
    """Code that a traced size trips up is a fault here, though a user would only lose speed by it."""
    monkeypatch.setattr("armnn_py.runtime.tracing.UNTRACEABLE", (OverflowError,))
