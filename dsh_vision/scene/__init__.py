"""Typed facts about an image, measured from its pixels and its OCR page."""
