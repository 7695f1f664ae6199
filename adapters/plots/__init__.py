"""Results as Matplotlib figures. This package needs the extra `plot`."""

from ..extras import require_extra

with require_extra("plot", "plotting"):
    from .anomalies import plot_anomalies
    from .figures import save_figure
    from .numeric import plot_fan_chart, plot_numeric_score
    from .outlook import plot_ahead
    from .process import plot_process
    from .scores import plot_scores

__all__ = [
    "plot_ahead",
    "plot_anomalies",
    "plot_fan_chart",
    "plot_numeric_score",
    "plot_process",
    "plot_scores",
    "save_figure",
]
