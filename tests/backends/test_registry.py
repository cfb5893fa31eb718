import pytest

import armnn_py as ann
from armnn_py.backends import registry
from tests.support.small_networks import noise, one_layer
from tests.support.toy_backends import Picky


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_backends", {})


def test_a_registered_backend_is_chosen_by_its_id():
    assert ann.register_backend(Picky) is Picky
    assert "Picky" in ann.available_backends()
    assert [step.backend for step in ann.load(one_layer(), backends="Picky").profile(noise(2, 3))] == ["Picky"]


def test_a_backend_need_not_inherit_or_optimise():
    class Minimal:
        id = "Minimal"

        def refusal(self, layer):
            return None

        def create_workload(self, layer):
            return lambda arrays: [arrays[0] * 0 + 7]

    ann.register_backend(Minimal())
    assert (ann.load(one_layer(), backends=["Minimal"]).run(noise(2, 3))[0] == 7).all()


def test_an_unknown_id_lists_the_known_ones():
    with pytest.raises(ann.InvalidArgumentError, match="no backend 'NpuAcc', only: CpuAcc, CpuRef, GpuAcc"):
        ann.load(one_layer(), backends=("NpuAcc", "CpuRef"))


@pytest.mark.parametrize(
    ("candidate", "message"), [(object(), "no id and no refusal"), (Picky(backend_id="CpuRef"), "built in")]
)
def test_what_cannot_be_registered(candidate, message):
    with pytest.raises(ann.InvalidArgumentError, match=message):
        ann.register_backend(candidate)


def test_a_broken_entry_point_is_named_and_harms_no_other(tmp_path, monkeypatch):
    info = tmp_path / "plugins-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: plugins\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[armnn_py.backends]\nBroken = no_such_module:Broken\nmisnamed = tests.support.toy_backends:Picky\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert ann.get_backend("Picky").id == "Picky"
    with pytest.raises(ann.ArmnnError, match=r"Broken .* failed to load: No module named 'no_such_module'"):
        ann.get_backend("Broken")
