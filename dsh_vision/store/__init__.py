"""The evidence store.

The pipeline uses `Cache`, which reports storage failures as warnings. `Store` raises them, for commands that operate
on the store itself.
"""

from dsh_vision.store.cache import Cache
from dsh_vision.store.image_files import StoredImage
from dsh_vision.store.records import Store

__all__ = ["Cache", "Store", "StoredImage"]
