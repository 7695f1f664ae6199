"""`python -m ergocast.adapters.cli`, for where the script is not on the path."""

from .main import main

main(prog_name="ergocast")
