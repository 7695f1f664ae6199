"""Every example in the manual and the docstrings runs, and prints what it shows."""

import ast
import doctest
import importlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
from documentation import PAGES, find_blocks, get_page_name, read_page
from sources import ROOT

import ergocast as ec
import ergocast.adapters

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
COMMAND_PATTERN = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
STATUS_COMMAND = "echo $?"
SOURCE_PATHS = {
    ".".join([package, *path.relative_to(ROOT / directory).with_suffix("").parts]): path
    for directory, package in [("src/ergocast", "ergocast"), ("adapters", "ergocast.adapters")]
    for path in sorted((ROOT / directory).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    return tmp_path


def check_python_block(block, namespace, name):
    """Run the examples in `block`, and return the namespace that they leave."""
    test = doctest.DocTestParser().get_doctest(block, namespace, name, name, 0)
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
    return test.globs


def check_console_block(block):
    """Run each command. It must exit with 0, unless its output is an error or `echo $?` follows."""
    examples = COMMAND_PATTERN.findall(block)
    assert examples, block
    for (command, expected_output), following in zip(examples, [*examples[1:], None], strict=True):
        if command == STATUS_COMMAND:
            continue
        result = subprocess.run(
            ["bash", "-c", command], capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL
        )
        output = result.stderr + result.stdout
        assert doctest.OutputChecker().check_output(expected_output, output, FLAGS), output
        if following and following[0] == STATUS_COMMAND:
            expected_status = int(following[1])
        elif re.search("^Error: ", expected_output, re.MULTILINE):
            expected_status = 2 if expected_output.startswith("Usage: ") else 1
        else:
            expected_status = 0
        assert result.returncode == expected_status, command


@pytest.mark.parametrize("page", list(filter(find_blocks, PAGES)), ids=get_page_name)
def test_page_examples_print_what_they_show(page, checkout):
    namespace = {}
    for language, block in find_blocks(page):
        if language == "pycon":
            namespace = check_python_block(block, namespace, get_page_name(page))
        else:
            check_console_block(block)


@pytest.mark.parametrize(
    "block",
    [
        "$ echo a\nb\n",
        "$ echo a; exit 1\na\n",
        "$ echo 'Error: a'\nError: a\n",
        "$ exit 3\n$ echo $?\n4\n",
    ],
)
def test_wrong_output_or_exit_status_fails_the_check(block):
    with pytest.raises(AssertionError):
        check_console_block(block)


@pytest.mark.parametrize("module_name", SOURCE_PATHS)
def test_docstring_examples_print_what_they_show(module_name, checkout):
    """Docstrings are read from the source, since compiled modules lose theirs."""
    module = importlib.import_module(module_name.removesuffix(".__init__"))
    tree = ast.parse(SOURCE_PATHS[module_name].read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            name = f"{module_name}.{getattr(node, 'name', '')}"
            check_python_block(ast.get_docstring(node) or "", {"ec": ec} | vars(module), name)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", read_page(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_relative_links_resolve(page):
    prose = re.sub(r"```.*?```", "", read_page(page), flags=re.DOTALL)
    broken_links = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(f"{path}#{anchor}")
    assert broken_links == []


def test_every_public_name_is_documented():
    manual = "\n".join(map(read_page, PAGES))
    names = [*ec.__all__, *ergocast.adapters.__all__]
    assert [name for name in names if not re.search(rf"`(\w+\.)*{name}\b", manual)] == []


@pytest.mark.large
def test_the_theorem_script_writes_its_plot(checkout):
    subprocess.run([sys.executable, "docs/examples/theorem.py", "p.png", "200"], check=True)
    assert (checkout / "p.png").read_bytes().startswith(b"\x89PNG")
