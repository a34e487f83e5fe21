"""Conversion of a `PageLayout` to plain text, Markdown and a `Page`."""
