"""Corrections to the recognized lines outside code blocks."""
