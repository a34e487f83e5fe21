"""Code that runs in other processes: the Doubao queue and browser driver, and the DSH plugin in `dsh/`.

This directory is imported as `dsh_vision.bridge`. Its modules use relative imports, because mypy resolves the package
by its directory name.
"""
