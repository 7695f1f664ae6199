"""Upgrades of a model file's sections. The core migrates the state itself."""

from typing import Any

import msgspec

import ergocast as ec

LAYOUT_SECTION = "layout"
LAYOUT_VERSION = 2


def migrate_sections(sections: dict[str, bytes]) -> dict[str, bytes]:
    """Return `sections` in the current layout, without `LAYOUT_SECTION`."""
    sections = dict(sections)
    if LAYOUT_SECTION not in sections:
        return _migrate_version_1(sections)
    version = msgspec.msgpack.decode(sections.pop(LAYOUT_SECTION), type=int)
    if version > LAYOUT_VERSION:
        raise ec.FormatError(
            f"the model has layout version {version}, from a newer ergocast; "
            f"this one reads up to version {LAYOUT_VERSION}"
        )
    return sections


def _migrate_version_1(sections: dict[str, bytes]) -> dict[str, bytes]:
    old: dict[str, Any] = {
        name: msgspec.msgpack.decode(sections.pop(name), type=dict[str, Any])
        for name in ("input", "bins", "threshold", "position")
        if name in sections
    }
    new: dict[str, Any] = {}
    if "input" in old or "bins" in old:
        new["schema"] = {"numeric": False, "bins": old.get("bins")}
    if "input" in old:
        options = new["input"] = old["input"]["options"]
        # Version 1 recorded "text" for every unknown suffix, even that of a table.
        is_table = old["input"]["named"] == "text" and options["column"] is not None
        new["schema"]["suffix_format"] = None if is_table else old["input"]["named"]
    if "threshold" in old:
        # Scores are on another scale now, so only the rate still holds.
        new["calibration"] = {"false_alarms": old["threshold"]["false_alarms"]}
    if "position" in old:
        new["position"] = {"symbol_count": old["position"]}
    return sections | {name: msgspec.msgpack.encode(value) for name, value in new.items()}
