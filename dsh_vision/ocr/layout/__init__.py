"""Layout analysis: panes, tables and reading order."""
