"""Encrypts or hashes secrets for the database. Encrypted ones go in `sealed_*` columns, which an export leaves out."""

import base64
import contextlib
import hashlib
import logging
import os
import secrets
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from locales import Refusal
from repositories.db.database import storable

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

log = logging.getLogger(__name__)
KEY_FILE = "secret.key"
SHORTEST_KEY = 32  # characters
NONCE_BYTES = 12


def secret_digest(secret: str) -> str:
    """Hash a token or a code, which only has to be recognised. It is random, so it needs no salt or slow hash."""
    return hashlib.sha256(storable(secret).encode()).hexdigest()


class SecretVault:
    """Encrypts and decrypts secrets with the given key, or else with a key file that the first secret creates.

    A secret opens only for the `owner` that it was sealed for, such as `mcp/<group id>/<server>`, so a value that is
    copied into another row is worthless. Both methods raise `Refusal` if the key is unusable.
    """

    def __init__(self, data_dir: Path, key: str | None = None) -> None:
        self._file, self._key = data_dir / KEY_FILE, key

    def seal(self, secret: str, owner: str) -> str:
        nonce = secrets.token_bytes(NONCE_BYTES)
        sealed = self._cipher(may_create=True).encrypt(nonce, secret.encode(), owner.encode())
        return base64.b64encode(nonce + sealed).decode()

    def unseal(self, sealed: str, owner: str) -> str:
        from cryptography.exceptions import InvalidTag

        cipher = self._cipher(may_create=False)
        try:
            raw = base64.b64decode(sealed)
            return cipher.decrypt(raw[:NONCE_BYTES], raw[NONCE_BYTES:], owner.encode()).decode()
        except (InvalidTag, ValueError):
            raise Refusal("vault.key_lost") from None

    def _cipher(self, *, may_create: bool) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF

        key = self._key or self._key_from_file(may_create)
        return AESGCM(HKDF(SHA256(), length=32, salt=None, info=b"kith secrets at rest").derive(key.encode()))

    def _key_from_file(self, may_create: bool) -> str:
        try:
            if not self._file.exists():
                if not may_create:
                    raise Refusal("vault.key_lost")
                self._create_file()
            if len(key := self._file.read_text("utf-8").strip()) < SHORTEST_KEY:
                raise ValueError("it is too short")
        except (OSError, ValueError) as error:
            log.error("key_file_unusable", extra={"fields": {"path": self._file, "cause": error}})
            raise Refusal("vault.key_unusable") from None
        return key

    def _create_file(self) -> None:
        """Create the key file atomically, with mode 0600, never replacing one that another process just made."""
        with tempfile.NamedTemporaryFile("w", dir=self._file.parent) as draft:
            print(secrets.token_urlsafe(SHORTEST_KEY), file=draft, flush=True)
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, self._file)
