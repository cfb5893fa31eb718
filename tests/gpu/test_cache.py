"""Compiled programs in a cache folder."""

import os
from unittest import mock

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.gpu import presence
from tests.support.command import report
from tests.support.small_networks import noise, one_layer

pytestmark = pytest.mark.usefixtures("device")


def compiles_from_source(folder):
    """Runs a layer as a new process would, with no program in memory."""
    import pyopencl as cl

    with (
        mock.patch.dict(presence._answers, clear=True),
        mock.patch.object(cl, "Program", wraps=cl.Program) as program,
    ):
        x = noise(2, 3)
        np.testing.assert_array_equal(ann.load(one_layer(), backends="GpuAcc", cache=folder).run(x)[0], x.clip(0))
    return any(isinstance(call.args[1], str) for call in program.call_args_list)


def test_a_program_is_compiled_once(tmp_path):
    assert [compiles_from_source(tmp_path / "new") for _ in range(2)] == [True, False]


def test_load_s_cache_is_the_folder_and_the_command_clears_it(tmp_path):
    ann.load(one_layer(), backends="GpuAcc", cache=tmp_path).run(noise(2, 3))
    assert not compiles_from_source(tmp_path)
    assert [each["model"] for each in report("cache", "clear", tmp_path)["entries"]] == ["(GpuAcc's kernels)"]
    assert compiles_from_source(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.chmod(0o666),
        lambda path: (path.unlink(), os.mkfifo(path)),
    ],
    ids=["cut", "open to others", "pipe"],
)
def test_a_doubtful_entry_is_made_again(tmp_path, damage):
    compiles_from_source(tmp_path)
    (entry,) = tmp_path.glob("opencl-*/*")
    damage(entry)
    assert [compiles_from_source(tmp_path) for _ in range(2)] == [True, False]


def test_a_folder_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert compiles_from_source(tmp_path / "file" / "cache")
