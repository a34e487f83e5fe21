"""Segmentation of rendered images into glyphs, text lines, separators and pictures. `segmenter` runs every step."""
