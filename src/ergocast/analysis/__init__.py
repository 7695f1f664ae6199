"""Look-ahead, scores, comparisons, cases and anomalies: pure functions of states."""
