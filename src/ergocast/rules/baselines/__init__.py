"""Two rules that any other should beat."""
