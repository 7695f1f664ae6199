"""A persistent map from keys to their entries.

Replacing a value costs ten times as much in a `pmap` as in a `pvector`. So the
`pmap` holds only each key's slot, and changes only when a key starts or is released.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, cast, final

from mypy_extensions import i64
from pyrsistent import plist, pmap, pvector

from ._branches import Branch

if TYPE_CHECKING:
    from pyrsistent.typing import PList, PMap, PVector

MIN_COMPACTED_SIZE: Final = 64


@final
class Entry:
    def __init__(self, branch: Branch, step_index: i64, time: float | None) -> None:
        self.branch: Final = branch
        self.step_index: Final = step_index  # of the key's latest item
        self.time: Final = time  # the keyed state's time at that step


@final
class EntryMap:
    def __init__(
        self, slots: PMap[Any, int], entries: PVector[Entry | None], free_slots: PList[int]
    ) -> None:
        self._slots: Final = slots
        self._entries: Final = entries
        self._free_slots: Final = free_slots

    def get(self, key: object) -> Entry | None:
        slot = self._slots.get(key)
        return None if slot is None else self._entries[slot]

    def set(self, key: object, entry: Entry) -> EntryMap:
        slots, free_slots = self._slots, self._free_slots
        slot = slots.get(key)
        if slot is None:
            slot = free_slots.first if free_slots else len(self._entries)
            slots, free_slots = slots.set(key, slot), free_slots.rest
        return EntryMap(slots, self._entries.set(slot, entry), free_slots)

    def remove(self, key: object) -> EntryMap:
        slot = self._slots[key]
        entries = self._entries.set(slot, None)
        result = EntryMap(self._slots.remove(key), entries, self._free_slots.cons(slot))
        # Neither structure shrinks by itself, and iteration visits all of it.
        is_sparse = len(entries) > MIN_COMPACTED_SIZE + 4 * len(result)
        return create_entry_map(result.sort_by_step()) if is_sparse else result

    def sort_by_step(self) -> list[tuple[Any, Entry]]:
        """Return the keys with their entries, the longest idle first."""
        pairs = [(key, cast(Entry, self._entries[slot])) for key, slot in self._slots.items()]
        return sorted(pairs, key=lambda pair: pair[1].step_index)

    def __len__(self) -> int:
        return len(self._slots)


def create_entry_map(pairs: list[tuple[Any, Entry]]) -> EntryMap:
    slots = pmap({key: slot for slot, (key, _) in enumerate(pairs)})
    return EntryMap(slots, pvector([entry for _, entry in pairs]), plist())
