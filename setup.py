"""Compile the hot modules with mypyc. Without a C compiler, the same source runs uncompiled."""

import os
import re
import sys
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.editable_wheel import editable_wheel
from setuptools.errors import BaseError, CCompilerError

# Importing native integers marks a module for compilation. Uncompiled, they are plain integers.
COMPILED_MODULE_MARKER = "\nfrom mypy_extensions import "
ADAPTERS_LINK = Path("src/ergocast/adapters")
# Any other deallocator starts with PyObject_GC_UnTrack.
ACYCLIC_TRASHCAN = re.compile(
    r"(\*self\)\n\{\n) *CPy_TRASHCAN_BEGIN\(.*\n((?:.*\n)*?) *CPy_TRASHCAN_END\(self\)\n"
)
BUILD_KIND = os.environ.get("ERGOCAST_COMPILE", "1")
INLINING_FLAG = "-fno-semantic-interposition"


class AtomicBuildExtensions(build_ext):
    """The extensions share one library, so a failed build must leave none of them."""

    def run(self) -> None:
        try:
            super().run()
        except (BaseError, CCompilerError) as error:
            print(f"ergocast will run uncompiled: {error}", file=sys.stderr)
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions = []


class LinkedEditableWheel(editable_wheel):
    """Link `adapters` into `src`, so that an editable install is one entry on `sys.path`.

    With two package directories setuptools installs an import hook, which type checkers ignore.
    """

    def run(self) -> None:
        if not ADAPTERS_LINK.is_symlink():
            ADAPTERS_LINK.symlink_to("../../adapters", target_is_directory=True)
        self.distribution.package_dir.clear()
        self.distribution.package_dir[""] = "src"
        super().run()


def create_extensions() -> list[Extension]:
    if BUILD_KIND == "0":
        return []
    from mypyc.build import mypycify

    paths = [
        path.as_posix()
        for path in sorted(Path("src").rglob("*.py"))
        if COMPILED_MODULE_MARKER in path.read_text(encoding="utf-8")
    ]
    extensions = mypycify(["--follow-imports=silent", *paths], group_name="ergocast.native")
    remove_acyclic_trashcans([Path(path) for each in extensions for path in each.sources])
    if sys.platform == "linux":
        for extension in extensions:  # lets the compiler inline functions across modules
            extension.extra_compile_args = [*extension.extra_compile_args, INLINING_FLAG]
    return extensions


def remove_acyclic_trashcans(c_paths: list[Path]) -> None:
    """Work around a fault in the deallocators that mypyc 2.5 generates for `acyclic` classes.

    They use CPython's trashcan, which queues deeply nested objects through the garbage
    collector's header. These objects have none, so that corrupts the heap. They are nested only
    through vectors, whose own trashcan bounds the recursion.
    """
    total_count = 0
    for path in c_paths:
        source, count = ACYCLIC_TRASHCAN.subn(r"\1\2", path.read_text(encoding="utf-8"))
        if count:
            path.write_text(source, encoding="utf-8")
        total_count += count
    if total_count == 0:
        raise RuntimeError("mypyc's deallocators have changed: review remove_acyclic_trashcans")


setup(
    package_dir={"ergocast": "src/ergocast", "ergocast.adapters": "adapters"},
    packages=[
        *find_packages("src", exclude=["ergocast.adapters*"]),
        "ergocast.adapters",
        *(f"ergocast.adapters.{name}" for name in find_packages("adapters")),
    ],
    ext_modules=create_extensions(),
    cmdclass={"build_ext": AtomicBuildExtensions, "editable_wheel": LinkedEditableWheel},
    # A build directory for each kind keeps stale extensions out of an uncompiled build.
    options={"build": {"build_base": f"build/{BUILD_KIND}"}},
)
