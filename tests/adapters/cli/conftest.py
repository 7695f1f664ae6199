import shutil
from pathlib import Path

import pytest
from sources import WEATHER


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """Change to a directory with weather, alternating symbols, tickets and a trend."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(WEATHER, "w.csv")
    Path("ab.txt").write_text("a\nb\n" * 60)
    Path("trend.txt").write_text("".join(f"{index / 2 + 0.25}\n" for index in range(200)))
    steps = [(number, step) for number in range(30) for step in ("open", "work", "close")]
    steps += [("new", "open"), ("rare", "open"), ("rare", "lost"), ("rare", "close")]
    Path("t.csv").write_text("id,step\n" + "".join(f"{key},{step}\n" for key, step in steps))
