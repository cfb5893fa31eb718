import os

import pytest

from armnn_py.backends.threads import default_thread_count


def fake_root(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


def capacities(*values):
    return {f"sys/devices/system/cpu/cpu{core}/cpu_capacity": value for core, value in enumerate(values)}


def version_1(folder, quota):
    return {f"sys/fs/cgroup/cpu/{folder}/cpu.cfs_{name}_us": n for name, n in (("quota", quota), ("period", 100000))}


@pytest.mark.parametrize(
    ("files", "cores", "expected"),
    [
        ({}, range(8), 8),
        ({}, {2, 5}, 2),
        (capacities(1024, 1024, 1024, 1024), range(4), 4),
        (capacities(414, 414, 414, 414, 1024, 1024, 1024, 1024), range(8), 4),
        (capacities(381, 381, 381, 381, 1024, 1024), range(6), 2),
        (capacities(300, 300, 300, 300, 850, 850, 850, 1024), range(8), 4),
        (capacities(381, 381, 381, 381, 1024, 1024), range(4), 4),
        (capacities(381, 1024), range(4), 4),
        (capacities("", "fast"), range(2), 2),
        ({"sys/fs/cgroup/cpu.max": "200000 100000"}, range(8), 2),
        ({"sys/fs/cgroup/cpu.max": "150000 100000"}, range(8), 2),
        ({"sys/fs/cgroup/cpu.max": "5000 100000"}, range(8), 1),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, range(8), 8),
        ({"sys/fs/cgroup/cpu.max": "100000 0"}, range(8), 8),
        ({"sys/fs/cgroup/cpu.max": "1600000 100000"}, range(8), 8),
        (
            {
                "proc/self/cgroup": "0::/app/worker",
                "sys/fs/cgroup/app/cpu.max": "300000 100000",
                "sys/fs/cgroup/app/worker/cpu.max": "600000 100000",
            },
            range(8),
            3,
        ),
        (version_1(".", 300000), range(8), 3),
        (version_1(".", -1), range(8), 8),
        ({"proc/self/cgroup": "5:memory:/\n4:cpu,cpuacct:/job", **version_1("job", 200000)}, range(8), 2),
        ({"proc/self/cgroup": "nonsense"}, range(8), 8),
    ],
)
def test_the_default_follows_cores_capacities_and_quotas(tmp_path, files, cores, expected):
    assert default_thread_count(fake_root(tmp_path, files), cores) == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no affinity masks")
def test_the_default_follows_the_real_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert default_thread_count() == 1
    finally:
        os.sched_setaffinity(0, allowed)
