"""Morvai and Weiss's forward estimator."""
