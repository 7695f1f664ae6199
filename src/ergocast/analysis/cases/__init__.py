"""The future of a sequence: remaining steps, outcome, remaining time, and the process graph."""
