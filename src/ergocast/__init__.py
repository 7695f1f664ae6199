"""Forecast the next symbol of any stream, with no model to choose.

A state is an immutable value: `start` creates one, `step` and `fold` create its
successors, and any of them can be kept or branched for free.
"""

import lazy_loader

__version__ = "0.2.0"

# `__init__.pyi` lists the names. Importing them all would take longer than most commands run.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
