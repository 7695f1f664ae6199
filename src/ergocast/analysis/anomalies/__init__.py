"""Anomaly detection by new symbols, order, counts, delays and silence.

`order`, `counts` and `delays` each give a raw score. A `profile` describes one body of normal
data, and `calibration` turns held-out scores into thresholds. A monitor applies both to events
as they arrive. `detector` is the public interface, and `ranking` works without normal data.
"""
