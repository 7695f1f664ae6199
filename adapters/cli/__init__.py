"""The `ergocast` command."""
