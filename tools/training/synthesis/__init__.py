"""Generators of images with exact labels."""
