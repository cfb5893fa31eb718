import json

import numpy as np
import pytest

from armnn_py.errors import ArmnnError
from armnn_py.layers import DebugDescriptor
from tests.support.layers import floats, quantized, run_layer


def parse(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_the_line_is_arm_nns_and_the_data_passes(capsys):
    assert run_layer(DebugDescriptor("f", 33), quantized([[0, 1]], "u1", 0.5, 9)).tolist() == [[0, 1]]
    assert capsys.readouterr().out == (
        '{ "layerGuid": 33, "layerName": "f", "outputSlot": 0, '
        '"shape": [1, 2], "min": 0, "max": 1, "data": [[0, 1]] }\n'
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (floats([0.1, 1e-20]), (1e-20, 0.1, [0.1, 1e-20])),
        (floats([-np.inf, np.inf]), ("-Infinity", "Infinity", ["-Infinity", "Infinity"])),
        (np.float16(np.nan), ("NaN", "NaN", "NaN")),
        (np.zeros((1, 0), "f4"), (None, None, [[]])),
        (np.array([True, False]), (0, 1, [1, 0])),
        (np.complex64([1 + 2j]), (None, None, [[1, 2]])),
    ],
)
def test_any_name_and_any_values_make_one_line_of_json(values, expected, capsys):
    name = 'inf "nan"\n\\é\ud800'
    run_layer(DebugDescriptor(name), values)
    (line,) = capsys.readouterr().out.splitlines()
    report = parse(line)
    assert (report["layerName"], report["min"], report["max"], report["data"]) == (name, *expected)


def test_each_tensor_gets_its_own_file_inside_the_folder(tmp_path, capsys):
    folder, names = tmp_path / "new" / "folder", ["../../up", "/abs", "a/b", "a_b", "", "\0", "x" * 999]
    for guid, name in enumerate(names * 2):
        run_layer(DebugDescriptor(name, guid % len(names), 0, str(folder)), floats(guid))
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent for path in files} == {folder}
    latest = sorted((report["data"], report["layerName"]) for report in (parse(path.read_text()) for path in files))
    assert latest == list(enumerate(names, start=len(names)))
    assert capsys.readouterr().out == ""


def test_a_failed_write_names_the_path_and_leaves_no_partial_file(tmp_path):
    (tmp_path / "f_0_0.numpy").mkdir()
    with pytest.raises(ArmnnError, match=r"cannot write.*f_0_0\.numpy"):
        run_layer(DebugDescriptor("f", folder=str(tmp_path)), floats(1))
    assert [path.name for path in tmp_path.iterdir()] == ["f_0_0.numpy"]
