"""Random page layouts as boxes and separators with exact structure labels. Nothing is rendered, so a page takes 5 ms.

Coordinates are in multiples of the page's body font size.
"""
