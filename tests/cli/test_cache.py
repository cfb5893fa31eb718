import subprocess
import sys

import numpy as np
import pytest

from tests.support.caching import X, compilations, dense
from tests.support.command import armnn_py, refusal, report


@pytest.fixture
def run(tmp_path):
    (tmp_path / "model.onnx").write_bytes(dense())
    np.save(tmp_path / "x.npy", X)
    return ["run", tmp_path / "model.onnx", tmp_path / "x.npy", "--cache", tmp_path / "cache"]


def test_a_second_run_prints_the_same_and_reads_no_model(run):
    first = armnn_py(*run)
    program = "import sys; from armnn_py.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    second = subprocess.run([sys.executable, "-c", program, *run], capture_output=True, text=True, check=True)
    assert (first.status, first.out) == (0, second.stdout)
    assert not {"armnn_py.formats", "armnn_py.optimizer.pipeline"}.intersection(second.stderr.split())


def test_the_model_is_protected_without_being_read(run):
    armnn_py(*run)
    assert "which this command reads" in refusal(*run, "--output", run[1])


@pytest.mark.parametrize("command", ["bench", "profile"])
def test_other_commands_share_the_entry(run, command):
    armnn_py(*run)
    with compilations() as spy:
        report(command, *run[1:], "--runs", 1)
    assert not spy.called


@pytest.mark.parametrize("clear", [["clear"], ["--clear"]])
def test_entries_are_listed_and_cleared_and_other_files_stay(run, monkeypatch, clear):
    folder = run[-1]
    assert report("cache", folder)["entries"] == []
    armnn_py(*run)
    (entry,) = report("cache", "list", "--cache", folder)["entries"]
    assert (entry["model"], entry["bytes"]) == (str(run[1]), sum(each.stat().st_size for each in folder.iterdir()))
    (mine := folder / "notes.txt").touch()
    monkeypatch.setenv("ARMNN_PY_CACHE", str(folder))
    assert str(run[1]) in armnn_py("cache").out
    next(folder.glob("*.plans")).write_bytes(b"rubbish")
    assert "(damaged)" in armnn_py("cache").out
    assert armnn_py("cache", *clear).out.startswith("removed 1 entry, ")
    assert list(folder.iterdir()) == [mine]


def test_the_folder_must_be_clear(run):
    assert "ARMNN_PY_CACHE" in armnn_py("cache").err
    assert "not a and b" in armnn_py("cache", "a", "b").err
    assert "Not a directory" in refusal("cache", run[1])
