import json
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
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        f"\ufeff{CLEAN}".encode("utf-16-be"),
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
        "id name\n0 cat\n1 café, bar\n2 3 wheeler",
        '"id","name"\n"0","cat"\n"1","café, bar"\n"2","3 wheeler"',
        '0,cat\n1,"café, bar"\n2,3 wheeler',
        'index,mid,display_name\n0,/m/1,cat\n1,/m/2,"café, bar"\n2,/m/3,3 wheeler',
        "sep=;\nMy pets;;\n;;\nName;Class ID;\n3 wheeler;2;\ncat;0;\ncafé, bar;1;\n;;",
        ',label\n0,cat\n1,"café, bar"\n2,3 wheeler',
        'name\ncat\n"café, bar"\n3 wheeler',
        '"cat"\n"café, bar"\n"3 wheeler"',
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


@pytest.mark.parametrize("form", [json.dumps, "\n".join])
@pytest.mark.parametrize(
    "expected", [sorted(f"{count} stars" for count in range(1, 11)), ["1 star", "2 stars"], ["0 km/h", "1 km/h"]]
)
def test_numbers_with_a_unit_stay_whole_and_in_order(form, expected):
    assert names(form(expected), len(expected)) == expected


def test_a_cell_may_span_lines_and_an_id_be_a_float():
    assert names('id,name\n0.0,"a\nb"\n1.0,c', 2) == ["a\nb", "c"]


def test_utf_8_is_never_taken_for_windows_1252():
    assert names(f"\x1b[32m{CLEAN}") == ["\x1b[32mcat", *NAMES[1:]]


def test_a_json_list_is_never_pairs():
    assert names('["2 cat", "0 dog", "1: bird"]') == ["2 cat", "0 dog", "1: bird"]


@pytest.mark.parametrize("content", ["2 euros\n1 dollar\n3 pence", "2:3\n1:1\n3:4"])
def test_numbers_that_would_reorder_the_lines_are_refused(content):
    with pytest.raises(ann.InvalidArgumentError, match="ambiguous: it may be a class or part of the name"):
        names(content)


def test_dropping_numbers_that_may_be_names_is_remarked_on():
    Path("labels").write_text("1 euro\n2 dollars")
    assert "dropped as an id" in Labels.read(Path("labels")).for_classes(2).remark


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,name\n0,cat\n0,dog", "line 3 is not a row with an id of its own"),
        ("id,name\n0,\n1,", "column 2 should hold the names, but is empty"),
        ("id,en,fr\n0,cat,chat", "which of .* holds the names"),
        ('[{"name": "cat"}]', "is not a name"),
        (CLEAN.encode("utf-16-le"), "UTF-16 with a byte order mark"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(content, cause):
    with pytest.raises(ann.InvalidArgumentError, match=cause):
        names(content)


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
