"""A package, so that fixtures with `scope="package"` end with this directory."""
