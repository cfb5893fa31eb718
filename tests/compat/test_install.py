"""Each test has a process of its own, since `install` changes it for good."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import refusal

OURS = "armnn_py.compat.onnxruntime.session armnn_py.compat.litert armnn_py.compat.litert"
WHOSE = """
def whose():
    import ai_edge_litert.interpreter, onnxruntime
    from tflite_runtime import interpreter
    classes = onnxruntime.InferenceSession, interpreter.Interpreter, ai_edge_litert.interpreter.Interpreter
    return " ".join(each.__module__ for each in classes)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("whose.py").write_text(WHOSE)


def python(*arguments, status=0, first_on_path=None):
    path = os.pathsep.join(filter(None, [first_on_path, os.environ.get("PYTHONPATH")]))
    command, environment = [sys.executable, *arguments], {**os.environ, "PYTHONPATH": path}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (status, "")
    return done.stdout.splitlines()


def test_exec_runs_a_script_as_python_would_and_its_children_follow():
    Path("app.py").write_text("""
import multiprocessing, subprocess, sys
from whose import whose

if __name__ == "__main__":
    print(sys.argv, whose(), sep="\\n", flush=True)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(whose), flush=True)
    subprocess.run([sys.executable, "-c", "import whose; print(whose.whose())"])
    sys.exit(5)
""")
    lines = python("-m", "armnn_py", "exec", "app.py", "--help", "-m", "--", "x", status=5)
    assert lines == ["['app.py', '--help', '-m', '--', 'x']", OURS, OURS, OURS]


def test_exec_runs_modules_and_commands():
    Path("app.py").write_text("import sys, whose; print(__name__, sys.argv[1:], whose.whose())")
    assert python("-m", "armnn_py", "exec", "-m", "app", "-h") == [f"__main__ ['-h'] {OURS}"]
    assert python("-m", "armnn_py", "exec", Path(sys.executable).name, "app.py") == [f"__main__ [] {OURS}"]


def test_exec_needs_a_program():
    assert "takes a script or -m MODULE" in refusal("exec")
    assert "takes a script or -m MODULE" in refusal("exec", "-m")
    assert "no script or command 'absent.py'" in refusal("exec", "absent.py")


def test_install_replaces_what_was_imported_and_keeps_the_rest_of_litert():
    Path("site/ai_edge_litert").mkdir(parents=True)
    for name in ("__init__", "interpreter", "schema"):
        Path(f"site/ai_edge_litert/{name}.py").touch()
    Path("site/onnxruntime.py").touch()
    program = """
import ai_edge_litert.interpreter, onnxruntime, armnn_py.compat.onnxruntime
print(hasattr(__import__("onnxruntime"), "InferenceSession"))
armnn_py.compat.install(), armnn_py.compat.install()
import ai_edge_litert.schema, importlib.metadata, importlib.util, whose
print(whose.whose())
print(importlib.metadata.version("tflite-runtime"), importlib.util.find_spec("onnxruntime.training"))
"""
    assert python("-c", program, first_on_path="site") == ["False", OURS, "2.14.0 None"]


def test_install_needs_no_import_of_its_own():
    assert python("-c", "import armnn_py, whose; armnn_py.compat.install(); print(whose.whose())") == [OURS]


def test_another_sitecustomize_still_runs():
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("print('customised', flush=True)")
    Path("app.py").write_text("import whose; print(whose.whose())")
    assert python("-m", "armnn_py", "exec", "app.py", first_on_path="site") == ["customised", "customised", OURS]
