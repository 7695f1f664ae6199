"""mypy and pyright resolve the installed package, and accept every example in the manual."""

import doctest
import re
import shutil
import subprocess
import sys

import pytest
from documentation import PAGES, find_blocks, get_page_name
from sources import ROOT

CHECKERS = {
    "mypy": ["--check-untyped-defs", "--follow-imports=silent"],
    "pyright": ["--pythonpath", sys.executable],
}
PROMISED_TYPES = """
from typing import assert_type
import ergocast as ec
from ergocast.adapters import Dataset, read

state = ec.fold([ec.BEGIN, "a"], ec.start(["a", "b"]))
assert_type(state, ec.State[str])
assert_type(state.estimate[ec.END], float)
assert_type(ec.sample(state, 3, seed=0), list[str | ec.Marker])
assert_type(read("events.csv"), Dataset)
"""
# If a checker reports no error on these calls, it has not resolved the package.
WRONG_CALLS = """
import ergocast.adapters
ergocast.start(window="10")
ergocast.adapters.load(10)
"""


def extract_program(page):
    """Join a page's Python examples, except those that demonstrate an exception."""
    blocks = [block for language, block in find_blocks(page) if language == "pycon"]
    examples = doctest.DocTestParser().get_examples("\n".join(blocks))
    return "".join(example.source for example in examples if example.exc_msg is None)


@pytest.mark.parametrize("checker", CHECKERS)
def test_examples_type_check(checker, tmp_path, monkeypatch):
    monkeypatch.setenv("PYRIGHT_PYTHON_IGNORE_WARNINGS", "1")  # no online check for updates
    programs = {re.sub(r"\W", "_", get_page_name(page)): extract_program(page) for page in PAGES}
    programs |= {"promised_types": PROMISED_TYPES, "wrong_calls": WRONG_CALLS}
    for name, program in programs.items():
        (tmp_path / f"{name}.py").write_text(program, encoding="utf-8")
    for script in (ROOT / "docs" / "examples").glob("*.py"):
        shutil.copy(script, tmp_path)
    # pandas, pyarrow and scikit-learn ship no type information.
    untyped_packages = "pandas.*,pyarrow.*,sklearn.*"
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\n[mypy-{untyped_packages}]\nignore_missing_imports = True\n"
    )
    command = [sys.executable, "-m", checker, *CHECKERS[checker], "."]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    errors = re.findall(r"^.*?(\w+)\.py:(\d+):.*error: (.*)", result.stdout, re.MULTILINE)
    locations = sorted({(name, int(line_number)) for name, line_number, _ in errors})
    assert locations == [("wrong_calls", 3), ("wrong_calls", 4)], result.stdout + result.stderr
