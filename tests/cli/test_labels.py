from pathlib import Path

import pytest

import armnn_py as ann
from armnn_py.cli.labels import Labels
from tests.support.command import armnn_py, identity_model, refusal

CLEAN = "cat\ncafé, bar\n3 wheeler\n"
NAMES = CLEAN.splitlines()


def names(content, count=3):
    Path("labels").write_bytes(content if isinstance(content, bytes) else content.encode())
    fitted = Labels.read(Path("labels")).for_classes(count)
    return fitted and fitted[0]


@pytest.mark.parametrize(
    "content",
    [
        *(
            CLEAN.encode(name)
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
        ),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", " \t\n", "\r\r\n")),
        f"\n{CLEAN}\n\n",
        f"background\n{CLEAN}",
        "0 cat\n1  café, bar\n2\t3 wheeler",
        "3: 3 wheeler\n1: cat\n2: café, bar",
        "0,__background__\n1,cat\n2,café, bar\n3,3 wheeler",
        '["cat", "café, bar", "3 wheeler"]',
        "{0: 'cat',\n 1: 'café, bar',\n 2: '3 wheeler'}",
        '{"id2label": {"0": "cat", "1": "café, bar", "2": "3 wheeler"}}',
        '{"3 wheeler": 2, "cat": 0, "café, bar": 1}',
        '{"0": ["n01", "cat"], "1": ["n02", "café, bar"], "2": ["n03", "3 wheeler"]}',
        "class_id,name\n0,cat\n1,café, bar\n2,3 wheeler",
    ],
)
def test_these_all_mean_the_same(content):
    assert names(content) == NAMES


def test_a_missing_background_line_is_supplied():
    assert names(CLEAN, 4) == names("1 cat\n2 café, bar\n3 3 wheeler", 4) == ["background", *NAMES]


def test_a_header_is_not_a_class():
    assert names("Index;Name\n0;cat\n1;dog", 3) == ["background", "cat", "dog"]
    assert names("id card\ncat\ndog") == ["id card", "cat", "dog"]


def test_json_keeps_its_ids_whatever_the_names():
    assert names('{"2": "a\\nb", "0": "", "1": null}') == ["", "", "a\nb"]
    assert names("[PAD]\n[\n{") == ["[PAD]", "[", "{"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [('[\n"cat",\n"dog"', "looks like JSON"), ('// pets\n["cat",\n"dog"]', "line 1"), ('{"0": "a", "v": "b"}', "'v'")],
)
def test_damaged_json_is_not_read_as_lines(content, cause):
    with pytest.raises(ann.InvalidArgumentError, match=cause):
        names(content)


def test_ids_may_have_gaps():
    assert names("0 cat\n3 dog", 4) == names("cat\n\n\ndog", 4) == ["cat", "", "", "dog"]


def test_names_that_start_with_numbers_are_not_ids():
    assert names("20 km/h\n30 km/h\n50 km/h") == ["20 km/h", "30 km/h", "50 km/h"]


def test_an_extra_first_line_is_skipped_only_if_it_is_the_background():
    assert names(f"dog\n{CLEAN}") is None


def test_a_blank_line_that_could_shift_the_classes_is_refused():
    with pytest.raises(ann.InvalidArgumentError, match="line 2 is blank"):
        names("cat\n\ndog")


def test_ordinary_writing_is_printed_as_it_is():
    name = "a\xa0b 👩\u200d🔬"
    Path("labels").write_text(f"{name}\n" * 10, "utf-8")
    assert name in armnn_py("run", "float.tflite", "x.npy", "--labels", "labels").out


def test_labels_for_another_model_are_refused():
    Path("labels").write_text(CLEAN)
    assert "has 3 labels, but the model has 10 classes" in refusal("run", "float.tflite", "x.npy", "--labels", "labels")
    two_outputs = identity_model("two.armnn", ann.TensorInfo((1, 32, 32, 3)), ["a", "b"])
    assert "no output is a row of that many" in refusal("run", two_outputs, "x.npy", "--labels", "labels")
    assert "not a text file" in refusal("run", "float.tflite", "x.npy", "--labels", "x.npy")
