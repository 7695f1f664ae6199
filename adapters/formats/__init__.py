"""Parsers from bytes or data frames to records of text: one module for each format."""
