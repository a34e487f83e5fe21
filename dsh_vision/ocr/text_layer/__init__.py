"""Lines from a PDF's own text, where it is visible and agrees with the rendered page. `reader` orders the steps."""
