"""The pages of the manual, and the examples in them."""

import re

from sources import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read_page(page):
    return page.read_text(encoding="utf-8")


def get_page_name(page):
    return page.relative_to(ROOT).as_posix()


def find_blocks(page):
    """Return the language and text of each runnable block."""
    return re.findall(r"```(pycon|console)\n(.*?)```", read_page(page), re.DOTALL)
