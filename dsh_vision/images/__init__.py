"""Image loading. `sources` reads the bytes and imports no numpy; `document` decodes them to pixels."""
