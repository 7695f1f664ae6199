"""The layers: a core without I/O, adapters on its public modules, and the command on top."""

import ast
import importlib.metadata
import importlib.util
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from sources import ROOT

IO_MODULES = {
    *("anyio", "asyncio", "click", "fcntl", "fileinput", "glob", "gzip", "http", "io", "logging"),
    *("mmap", "multiprocessing", "os", "pathlib", "rich", "shutil", "signal", "socket", "sqlite3"),
    *("subprocess", "tempfile", "trio", "urllib", "xopen"),
}
IO_NAMES = {"open", "print", "input", "stdin", "stdout", "stderr", "__import__"}
HEAVY_MODULES = {"dask", "matplotlib", "narwhals", "numpy", "pandas", "polars", "pyarrow"}


def iterate_modules(directory, root_package):
    """Yield the package and source of each module. `rglob` does not follow the adapters' link."""
    for path in sorted((ROOT / directory).rglob("*.py")):
        package = ".".join([root_package, *path.relative_to(ROOT / directory).parent.parts])
        yield path, package, path.read_text(encoding="utf-8")


def iterate_imports(package, source):
    """Yield the absolute dotted name of everything that `source` imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def find_core_violations(package, source):
    imports = [
        name
        for name in iterate_imports(package, source)
        if name.split(".")[0] in IO_MODULES
        or "adapters" in name.split(".")
        or name.split(".")[-1] in IO_NAMES
    ]
    nodes = list(ast.walk(ast.parse(source)))
    names = [node.id for node in nodes if isinstance(node, ast.Name)]
    attributes = [
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("builtins", "sys")
    ]
    return imports + [name for name in names + attributes if name in IO_NAMES]


def find_adapter_violations(package, source):
    attributes = [
        ast.unparse(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)
    ]
    violations = []
    for name in [*iterate_imports(package, source), *attributes]:
        parts = name.split(".")
        is_core = parts[0] in ("ec", "ergocast") and parts[1:2] != ["adapters"]
        if is_core and any(map(is_private, parts)):
            violations.append(name)
        if name.startswith("ergocast.adapters.cli") and "cli" not in package.split("."):
            violations.append(name)
    return violations + [
        name for name in attributes if name.endswith("._model") and "self" not in name
    ]


@pytest.mark.parametrize(
    ("directory", "root_package", "find_violations"),
    [
        ("src/ergocast", "ergocast", find_core_violations),
        ("adapters", "ergocast.adapters", find_adapter_violations),
    ],
)
def test_no_module_crosses_a_layer(directory, root_package, find_violations):
    violations = {
        str(path): find_violations(package, source)
        for path, package, source in iterate_modules(directory, root_package)
    }
    assert violations
    assert {path: names for path, names in violations.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "def load(path): return open(path).read()",
        "import builtins; builtins.open('x')",
        "from codecs import open as open_text",
        "import sys; sys.stderr.write('x')",
        "import os.path",
        "from ..adapters import read",
        "from .. import adapters",
        "def load():\n    import ergocast.adapters.formats",
    ],
)
def test_core_check_detects(source):
    assert find_core_violations("ergocast.analysis", source)


@pytest.mark.parametrize(
    "source",
    [
        "from ergocast._index.trie import Trie",
        "import ergocast._engine.model",
        "from ergocast import _engine",
        "from ..._engine.model import Model",
        "ec._engine.model",
        "state._model",
        "from ..cli.output import print_line",
    ],
)
def test_adapter_check_detects(source):
    assert find_adapter_violations("ergocast.adapters.workflows", source)


@pytest.mark.parametrize(
    "statement",
    [
        "import ergocast",
        "import ergocast.adapters",
        "from ergocast.adapters.cli.main import main; main(['--help'], standalone_mode=False)",
    ],
)
def test_start_up_loads_no_array_table_or_plotting_library(statement):
    code = f"import sys\n{statement}\nprint(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    loaded_modules = set(output.splitlines()[-1].split())
    assert "ergocast" in loaded_modules
    assert loaded_modules & HEAVY_MODULES == set()


def find_specifier(requirements, name):
    (specifier,) = {each.specifier for each in map(Requirement, requirements) if each.name == name}
    return specifier


def test_the_compiler_and_its_runtime_are_pinned_together():
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    build, project = pyproject["build-system"]["requires"], pyproject["project"]
    (compiler_pin,) = find_specifier(build + project["optional-dependencies"]["test"], "mypy")
    (runtime_pin,) = find_specifier(build + project["dependencies"], "librt")
    (required,) = find_specifier(importlib.metadata.requires("mypy"), "librt")
    for pin in compiler_pin, runtime_pin:
        assert (pin.operator, pin.version.count(".")) == ("~=", 2)
    assert importlib.metadata.version("mypy") in compiler_pin
    assert required.version in runtime_pin
