"""Signatures that prove that this user wrote a row into this store, and that it was not imported, cloned or edited."""

import os
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from dsh_vision.store.location import create_private_directory, create_private_file, get_data_directory

_SECRET_BYTES = 32
_MAC_BYTES = 16


class Signer:
    """Computes BLAKE2b MACs under a secret in the user's data directory.

    A signature is two MACs, bound to the store's path and to its inode, and is valid if either matches. So it survives
    a renamed project, a restored backup and a drive with unstable inodes, while a clone matches neither.
    """

    def __init__(self, store_path: Path) -> None:
        self._keys: list[bytes] = []
        with suppress(OSError):  # without the secret, signatures are empty and none verifies
            secret = _get_secret_path().read_bytes()[:_SECRET_BYTES]
            if len(secret) == _SECRET_BYTES:
                identities = (os.fsencode(store_path), b"%d" % store_path.stat().st_ino)
                self._keys = [blake2b(identity, key=secret).digest() for identity in identities]

    def create_signature(self, *parts: bytes) -> bytes:
        return b"".join(_compute_mac(key, parts) for key in self._keys)

    def verify_signature(self, signature: bytes, *parts: bytes) -> bool:
        macs = (signature[:_MAC_BYTES], signature[_MAC_BYTES:])
        return any(mac == _compute_mac(key, parts) for mac, key in zip(macs, self._keys, strict=False))


def ensure_secret() -> None:
    """Create the user's secret if it is missing. Racing processes each append one, and all read the first."""
    path = _get_secret_path()
    if not path.exists() or path.stat().st_size < _SECRET_BYTES:
        create_private_directory(path.parent)
        create_private_file(path)
        with path.open("ab") as file:
            file.write(os.urandom(_SECRET_BYTES))


def _get_secret_path() -> Path:
    return get_data_directory() / "secret"


def _compute_mac(key: bytes, parts: tuple[bytes, ...]) -> bytes:
    digest = blake2b(key=key, digest_size=_MAC_BYTES)
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.digest()
