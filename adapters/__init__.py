"""All I/O: files, data frames, streams, sockets, and the functions behind each command.

The modules `plots`, `cluster` and `sklearn` need extras, and are imported on their own.
"""

import lazy_loader

# `__init__.pyi` lists the names. Importing them all would take longer than most commands run.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
