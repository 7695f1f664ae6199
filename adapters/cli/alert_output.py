"""Alerts as text for people."""

from datetime import UTC, datetime

from ..workflows.alerts import Alert
from ..workflows.anomalies import AnomalyReport
from .formatting import format_count, format_ranking, format_symbol
from .output import print_assumption, print_line, print_notice

SHOWN_CONTEXT_LENGTH = 3
SHOWN_EXPECTED_COUNT = 2
MAX_SYMBOL_WIDTH = 60
MAX_RECORD_WIDTH = 200
MIN_DATE_SECONDS = 10**8  # smaller times are offsets, not dates
MAX_DATE_SECONDS = 10**10


def print_report(report: AnomalyReport, top: int, shows_file: bool) -> None:
    findings = report.findings
    total = format_count(len(findings.scores), "sequence" if findings.by_sequence else "event")
    print_line(f"{report.flagged_count:,} of {total} scored above {findings.threshold:.1f} bits.")
    for alert in report.alerts[:top]:
        for line in format_alert(alert, shows_file):
            print_line(line)
    if len(report.alerts) > top:
        print_notice(f"the list stops at {top}: --top or --json gives more")
    print_assumption(report.assumption)


def _shorten_text(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def _format_short_symbol(symbol: object) -> str:
    return _shorten_text(format_symbol(symbol), MAX_SYMBOL_WIDTH)


def _format_time(seconds: float, timestamp: str) -> str:
    """Prefer the record's own timestamp, which keeps its time zone and may lack a year."""
    if ":" in timestamp:
        return timestamp
    if MIN_DATE_SECONDS <= seconds < MAX_DATE_SECONDS:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")
    return f"time {seconds:.15g}"


def format_alert(alert: Alert, shows_file: bool) -> list[str]:
    """Return a heading with the kind and reason, and one indented line for each detail."""
    anomaly, location = alert.anomaly, alert.location
    heading = [str(location) if shows_file else f"{location.unit} {location.number}"]
    if anomaly.key is not None:
        heading.append(f"key {anomaly.key}")
    if anomaly.time is not None:
        heading.append(_format_time(anomaly.time, alert.timestamp))
    symbol = format_symbol(anomaly.symbol)
    context = anomaly.context[-SHOWN_CONTEXT_LENGTH:]
    omitted = ["…"] if len(anomaly.context) > len(context) else []
    expected = anomaly.expected[:SHOWN_EXPECTED_COUNT]
    details = {
        "record": (alert.record or "").partition("\n")[0],
        "symbol": "" if symbol == (alert.record or "").strip() else symbol,
        "after": " → ".join([*omitted, *map(_format_short_symbol, context)]),
        "expected": format_ranking((_format_short_symbol(each), p) for each, p in expected),
    }
    return [
        f"{', '.join(heading)}: {anomaly.kind}, {anomaly.score:.1f} bits: {anomaly.reason}",
        *(
            f"  {name:9} {_shorten_text(text, MAX_RECORD_WIDTH)}"
            for name, text in details.items()
            if text
        ),
    ]
