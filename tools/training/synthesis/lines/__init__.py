"""Single text lines, shaped by HarfBuzz and rasterized by FreeType, with the extent of each character."""
