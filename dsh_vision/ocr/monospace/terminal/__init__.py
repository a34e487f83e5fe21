"""Panes in which every pixel belongs to one character grid, as in a terminal. They are read cell by cell."""
