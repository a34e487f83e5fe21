"""Monospaced text: blocks on a grid of columns and rows, recognized cell by cell."""
