"""Memory that is freed piece by piece never takes a live array's bytes with it."""

import sys

import numpy as np
import pytest

from armnn_py.pages import CACHE_LINE, Recycler, address, allocate, allocate_divisible, detach

MB = 1 << 20


def test_allocations_are_aligned_and_survive_their_neighbours():
    sizes = [0, 1, 100, 16_384, 20_001, 3 * MB, 15 * MB, 15 * MB, 17 * MB, 70_000]
    arrays = [allocate(size) for size in sizes]
    assert [(array.size, address(array) % CACHE_LINE) for array in arrays[1:]] == [(size, 0) for size in sizes[1:]]
    for index, array in enumerate(arrays):
        array[:] = index
    views = {index: arrays[index][::-1].view(np.int8) for index in range(1, len(sizes), 2)}
    del arrays, array
    assert all((view == index).all() for index, view in views.items())


def test_an_impossible_size_is_a_memory_error():
    with pytest.raises(MemoryError):
        allocate(1 << 60)


def test_memory_is_recycled_only_when_no_view_of_it_is_left():
    recycler, form = Recycler(), ((MB, 2), np.dtype(np.float32))
    first = recycler.empty(*form)
    place, view = address(first), first[5:].T
    del first
    second = recycler.empty(*form)
    assert not np.shares_memory(second, view)
    del view
    assert address(recycler.empty(*form)) == place
    assert recycler.empty((2 * MB, 2), form[1]).shape == (2 * MB, 2)


def test_detached_views_keep_their_values_as_the_others_go():
    rng = np.random.default_rng(0)
    memory = allocate_divisible(4 * MB + 12)
    memory[:] = rng.integers(1, 256, memory.size, np.uint8)
    pairs = []
    for start, rows in rng.integers(1, [MB // 2, 2000], (40, 2)):
        view = np.frombuffer(memory.data, np.int32, rows * 100, 4 * start).reshape(rows, 100)
        view = [view, view.T, view[::-1, ::3], np.broadcast_to(view[0], view.shape)][len(pairs) % 4]
        pairs.append((detach(view), view.copy()))
    del memory, view
    while pairs:
        assert all(np.array_equal(kept, expected) for kept, expected in pairs)
        pairs.pop()


@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux do freed pages read as zeros")
def test_the_rest_is_freed_with_the_last_view_of_the_whole():
    memory = allocate_divisible(2 * MB)
    memory[:] = 1
    mapping, view, kept = memory.base.base, memory[:10], detach(memory[MB : MB + MB // 2])
    del memory
    assert mapping[:].count(1) == 2 * MB
    del view
    assert mapping[:].count(1) == kept.sum() == MB // 2


def test_freeing_runs_no_python_code_that_could_swallow_ctrl_c():
    whole = allocate_divisible(2 * MB)
    arrays, calls = [allocate(MB), whole, detach(whole[:MB])], []
    del whole
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    arrays.clear()
    sys.setprofile(None)
    assert calls == []
