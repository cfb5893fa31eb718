"""One program under Debian's python3-pyarmnn and under ours."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.shared import SHARED, needs_shared

DEBIAN = Path("/usr/lib/python3/dist-packages/pyarmnn")
MODEL = SHARED / "models" / "armnn_mock_model_uint8.tflite"


@pytest.mark.skipif(not DEBIAN.is_dir(), reason="needs Debian's python3-pyarmnn")
@needs_shared
def test_a_usual_program_gives_the_same_results(tmp_path):
    def results(*python):
        program = Path(__file__).with_name("usual_program.py")
        subprocess.run([*python, program, MODEL, tmp_path / "results.json"], check=True)
        return json.loads((tmp_path / "results.json").read_text())

    theirs, ours = results("/usr/bin/python3", "-I"), results(sys.executable)
    assert Path(theirs["package"]).parent == DEBIAN != Path(ours["package"]).parent
    assert ours["infos"] == theirs["infos"]
    np.testing.assert_allclose(ours["scores"], theirs["scores"], rtol=0, atol=1)
    np.testing.assert_allclose(ours["built"], theirs["built"], rtol=0, atol=1e-4)
    assert {name: ours["surface"].get(name) for name in theirs["surface"]} == theirs["surface"]
