"""The `--plot` option: refused early, and drawn late."""

from ..storage.atomic import check_output_path


def check_plot_path(path: str | None, *, force: bool) -> None:
    """Raise before any work is done if `path` exists or Matplotlib is not installed."""
    if path is not None:
        check_output_path(path, force=force)
        from .. import plots  # noqa: F401
