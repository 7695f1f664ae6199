"""The private implementation of a state: model, window, mixture and compiled loops."""
