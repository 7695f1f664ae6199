"""The saved format, as bytes. `docs/format.md` describes it."""
