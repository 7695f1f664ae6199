"""Whether this build is compiled."""

from . import model

#: Whether mypyc compiled the hot modules.
COMPILED = not model.__file__.endswith(".py")
