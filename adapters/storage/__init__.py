"""Files that ergocast writes: atomic outputs, model files and checkpoints."""
