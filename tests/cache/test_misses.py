"""Entries that are stale, damaged, foreign or contended, and folders that cannot be written."""

import errno
import fcntl
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from armnn_py import formats
from armnn_py.backends.accelerated import available_instruction_sets
from armnn_py.cache import entry, folder, stamps
from tests.support.caching import X, assert_same_bits, dense, in_new_process, is_hit
from tests.support.onnx import onnx

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root gives files away")
each_file = pytest.mark.parametrize("pattern", ["*.plans", "*.weights"])


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def path(tmp_path, cache):
    """Of a model that has an entry."""
    (path := tmp_path / "model.onnx").write_bytes(dense())
    assert [is_hit(path, cache), is_hit(path, cache)] == [False, True]
    return path


def assert_made_again(path, cache):
    assert [is_hit(path, cache), is_hit(path, cache)] == [False, True]
    assert sorted(each.suffix for each in cache.iterdir()) == [".plans", ".weights"]


def overwrite_unseen(path, content):
    """In place, with the same size and date."""
    before = path.stat()
    with path.open("r+b") as file:
        assert file.write(content) == before.st_size
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_model_that_is_replaced_unseen(path, cache):
    for seed in range(1, 4):
        overwrite_unseen(path, dense(seed))
        assert_made_again(path, cache)


def test_a_data_file_that_is_replaced_unseen(tmp_path, cache):
    for seed in (1, 0):
        proto = onnx.load_from_string(dense(seed))
        onnx.save(proto, path := tmp_path / "model.onnx", save_as_external_data=True, location=f"data{seed}")
    assert_made_again(path, cache)
    overwrite_unseen(tmp_path / "data0", (tmp_path / "data1").read_bytes())
    assert_made_again(path, cache)
    (tmp_path / "data0").unlink()
    with pytest.raises(ann.ParseError, match="data0"):
        ann.load(path, cache=cache)


def test_a_link_that_is_pointed_at_another_model(tmp_path, cache):
    for seed in (0, 1):
        (tmp_path / f"{seed}.onnx").write_bytes(dense(seed))
    for seed in (0, 1):
        (link := tmp_path / "current.onnx").unlink(missing_ok=True)
        link.symlink_to(f"{seed}.onnx")
        assert_made_again(link, cache)


def test_a_model_that_changes_while_it_is_compiled(tmp_path, cache, monkeypatch):
    (path := tmp_path / "model.onnx").write_bytes(dense())
    read = formats.read_with_files
    with monkeypatch.context() as patch:
        patch.setattr(formats, "read_with_files", lambda source: [read(source), overwrite_unseen(path, dense(1))][0])
        ann.load(path, cache=cache)
    assert_made_again(path, cache)


def test_a_model_that_is_gone(path, cache):
    path.unlink()
    with pytest.raises(FileNotFoundError):
        ann.load(path, cache=cache)


def test_files_that_were_only_touched_or_copied_are_digested_once(path, cache, tmp_path, monkeypatch):
    path.touch()
    copy = shutil.copytree(cache, tmp_path / "copy")
    stamps.await_tick()
    assert is_hit(path, copy)
    monkeypatch.setattr(stamps, "make_stamp", None)
    assert is_hit(path, copy)


def test_dates_of_whole_seconds_are_not_believed(tmp_path, cache, monkeypatch):
    """Two read-only images that are built reproducibly give different files one status."""
    for module in (stamps, entry, sys.modules["armnn_py.cache.writing"]):
        monkeypatch.setattr(module, "status", lambda found: (0, 0, found.st_size, 1))
    for seed in (0, 1):
        (path := tmp_path / "model.onnx").write_bytes(dense(seed))
        assert_made_again(path, cache)


@pytest.mark.parametrize(
    "arguments",
    [
        {"threads": 7},
        {"backends": "CpuRef"},
        {"options": ann.OptimizerOptions(reduce_fp32_to_fp16=True)},
        {"options": ann.OptimizerOptions(model_options=[ann.BackendOptions("CpuAcc", {"FastMathEnabled": True})])},
        {"outputs": ["y"]},
        {"input_shapes": {"x": (2, 64)}},
    ],
    ids=str,
)
def test_each_setting_has_its_own_entry(path, cache, arguments):
    assert [is_hit(path, cache, **arguments), is_hit(path, cache, **arguments), is_hit(path, cache)] == [0, 1, 1]


@pytest.mark.parametrize("name", available_instruction_sets())
def test_each_instruction_set_has_its_own_entry(path, cache, monkeypatch, name):
    monkeypatch.setenv("ARMNN_PY_ISA", name)
    assert [is_hit(path, cache), is_hit(path, cache)] == [False, True]


def test_an_entry_does_not_lift_a_limit(path, cache, monkeypatch):
    monkeypatch.setattr(ann.limits, "layers", 1)
    with pytest.raises(ann.UnsupportedError, match=r"limits\.layers"):
        ann.load(path, cache=cache)


@pytest.mark.parametrize("module", [ann, np], ids=["ours", "numpy"])
def test_another_version(path, cache, monkeypatch, module):
    monkeypatch.setattr(module, "__version__", "99")
    assert_made_again(path, cache)


def test_another_build_of_the_same_version(path, cache, tmp_path):
    package = shutil.copytree(Path(ann.__file__).parent, tmp_path / "site/armnn_py")
    stamps.await_tick()

    def compiles():
        job = (str(path), {"cache": str(cache)}, [X])
        return "armnn_py.optimizer" in in_new_process([job], env=os.environ | {"PYTHONPATH": str(package.parent)})[1]

    assert not compiles()
    source = package / "optimizer/pipeline.py"
    overwrite_unseen(source, source.read_bytes().replace(b'"""The', b'"""the'))
    stamps.await_tick()
    assert [compiles(), compiles()] == [True, False]


def test_a_build_that_was_installed_under_a_running_process(path, cache, monkeypatch):
    installed = Path(ann.__file__).stat().st_ctime_ns
    monkeypatch.setattr(entry, "IMPORTED_AT", installed)
    assert not is_hit(path, cache)


DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "last byte lost": lambda data: data[:-1],
    "longer": lambda data: data + b"\0",
    "zeros": lambda data: bytes(len(data)),
    "a model": lambda data: dense(),
}


@each_file
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file(path, cache, pattern, damage):
    (file,) = cache.glob(pattern)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert_made_again(path, cache)


@each_file
def test_a_bit_that_is_flipped_unseen(path, cache, pattern):
    for share in (0, 0.001, 0.3, 0.6, 0.9, 1):
        (file,) = cache.glob(pattern)
        data = bytearray(file.read_bytes())
        data[round(share * (len(data) - 1))] ^= 4
        overwrite_unseen(file, data)
        assert_made_again(path, cache)


@each_file
@pytest.mark.parametrize("stand_in", ["nothing", "link", "pipe"])
def test_a_file_that_is_not_there(path, cache, tmp_path, pattern, stand_in):
    (file,) = cache.glob(pattern)
    moved = file.rename(tmp_path / "moved")
    content = moved.read_bytes()
    {"nothing": lambda: None, "link": lambda: file.symlink_to(moved), "pipe": lambda: os.mkfifo(file)}[stand_in]()
    assert_made_again(path, cache)
    assert moved.read_bytes() == content


@each_file
def test_another_model_s_file_under_the_same_name(path, cache, tmp_path, pattern):
    ann.load(dense(1), cache=tmp_path / "other")
    (ours,), (theirs,) = cache.glob(pattern), (tmp_path / "other").glob(pattern)
    theirs.replace(ours)
    assert_made_again(path, cache)


@each_file
def test_an_entry_is_no_model(path, cache, pattern):
    with pytest.raises(ann.ParseError):
        ann.load(*cache.glob(pattern), cache=cache)


@each_file
@pytest.mark.parametrize("mode", [0o620, 0o602])
def test_a_file_that_others_can_write(path, cache, pattern, mode):
    next(cache.glob(pattern)).chmod(mode)
    assert_made_again(path, cache)


@as_root
@each_file
def test_another_user_s_file(path, cache, pattern):
    os.chown(next(cache.glob(pattern)), 12345, -1)
    assert_made_again(path, cache)


@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777, pytest.param(None, marks=as_root)])
def test_a_folder_that_others_can_write_is_neither_read_nor_written(path, cache, caplog, mode):
    cache.chmod(mode) if mode else os.chown(cache, 12345, -1)
    before = {each: each.stat().st_ino for each in cache.iterdir()}
    assert not is_hit(path, cache)
    assert {each: each.stat().st_ino for each in cache.iterdir()} == before
    assert "the cache is ignored" in caplog.text


def test_what_is_written_is_private_whatever_the_umask(cache):
    before = os.umask(0)
    try:
        ann.load(dense(), cache=cache)
    finally:
        os.umask(before)
    assert [each.stat().st_mode & 0o077 for each in (cache, *cache.iterdir())] == [0, 0, 0]


def test_a_folder_that_cannot_be_made(tmp_path):
    (file := tmp_path / "file").write_text("mine")
    assert not any(is_hit(dense(), cache) for cache in (file, file / "below", f"{tmp_path}/\0"))
    assert file.read_text() == "mine"


def test_a_read_only_folder_serves_what_it_has(path, cache, monkeypatch):
    def open_unless_writing(name, flags, *rest, original=os.open, **options):
        if flags & os.O_WRONLY:
            raise OSError(errno.EROFS, "read-only")
        return original(name, flags, *rest, **options)

    monkeypatch.setattr(os, "open", open_unless_writing)
    path.touch()
    assert [is_hit(path, cache), is_hit(dense(1), cache)] == [True, False]


@pytest.mark.parametrize("room", [0, 100, 20_000])
def test_a_full_disk_leaves_nothing_behind(cache, room):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        hits = [is_hit(dense(), cache), is_hit(dense(), cache)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert hits == [False, False]
    assert list(cache.iterdir()) == []


@pytest.mark.parametrize("step", ["fsync", "replace", "unlink"])
def test_a_writer_that_is_killed(path, cache, step):
    path.write_bytes(dense(1))
    program = f"""import os, sys, armnn_py
os.{step} = lambda *arguments, **options: os.kill(os.getpid(), 9)
armnn_py.load(sys.argv[1], cache=sys.argv[2])"""
    assert subprocess.run([sys.executable, "-c", program, path, cache], timeout=300).returncode == -signal.SIGKILL
    assert is_hit(path, cache) == (step == "unlink")
    path.write_bytes(dense(2))
    assert_made_again(path, cache)


def test_files_reach_the_disk_before_the_index_names_them(cache, monkeypatch):
    events, fsync, replace = [], os.fsync, os.replace
    monkeypatch.setattr(os, "fsync", lambda file: events.append(os.fstat(file).st_ino) or fsync(file))
    monkeypatch.setattr(os, "replace", lambda *names, **options: events.append("named") or replace(*names, **options))
    ann.load(dense(), cache=cache)
    assert events == [*(next(cache.glob(each)).stat().st_ino for each in ("*.weights", "*.plans")), "named"]


def test_a_writer_that_hangs_holds_nobody_up(path, cache):
    path.write_bytes(dense(1))
    with next(cache.glob("*.plans")).with_suffix(".draft").open("wb") as draft:
        fcntl.flock(draft, fcntl.LOCK_EX)
        assert [is_hit(path, cache), is_hit(path, cache)] == [False, False]
    assert_made_again(path, cache)


def test_racing_processes_leave_one_whole_entry(tmp_path, cache):
    (path := tmp_path / "model.onnx").write_bytes(dense(rows="n", width=5000))
    job, wanted = (str(path), {"cache": str(cache)}, [X]), ann.load(path).run(X)
    with ThreadPoolExecutor(4) as pool:
        for found, _ in pool.map(in_new_process, [[job, job]] * 4):
            for (results,) in found:
                assert_same_bits(results, wanted)
    is_hit(path, cache)  # the last writer may have held the lock while the only one with this trace wanted it
    assert is_hit(path, cache)
    assert sum(each.stat().st_size for each in cache.iterdir()) < 2.5 * path.stat().st_size


def test_a_running_model_keeps_the_weights_of_a_replaced_entry(path, cache):
    model = ann.load(path, cache=cache)
    wanted = model.run(X)
    path.write_bytes(dense(1))
    assert_made_again(path, cache)
    assert_same_bits(model.run(X), wanted)


def test_old_and_surplus_entries_go_and_other_files_stay(path, cache, monkeypatch):
    (mine := cache / "armnn-py-notes.plans").touch()
    for each in cache.iterdir():
        os.utime(each, (time.time() - 40 * 86400,) * 2)
    ann.load(dense(1), cache=cache)
    assert len(list(cache.iterdir())) == 3
    monkeypatch.setattr(folder, "MOST_ENTRIES", 2)
    for seed in range(2, 5):
        ann.load(dense(seed), cache=cache)
    assert len(list(cache.iterdir())) == 5
    assert mine.exists()
    assert is_hit(dense(4), cache)
