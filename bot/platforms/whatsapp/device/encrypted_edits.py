"""Decrypts edits, which WhatsApp encrypts with a secret that came with the original message."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message, ProtocolMessage, SecretEncryptedMessage

from bot.core.log import Log
from bot.platforms.whatsapp.device.content import unwrapped
from repositories.installation.whatsapp_secrets import WhatsAppSecretsUnreadable, read_secrets

log = Log(__name__)
KEY_LABELS = {
    SecretEncryptedMessage.MESSAGE_EDIT: "Message Edit",
    SecretEncryptedMessage.EVENT_EDIT: "Event Edit",
    SecretEncryptedMessage.POLL_EDIT: "Poll Edit",
}


def is_encrypted_edit(message: Message) -> bool:
    """Whether it is an edit. Other things use the same envelope, such as an option that anyone may add to a poll."""
    encrypted = message.secretEncryptedMessage
    return encrypted.secretEncType in KEY_LABELS and bool(encrypted.targetMessageKey.ID)


@dataclass(frozen=True)
class WhatsAppEditDecryptor:
    """Turns an encrypted edit into a plain one, with the secret from the device's session database."""

    session_database: Path

    async def decrypt(
        self, encrypted: SecretEncryptedMessage, chats: Sequence[str], editor: Sequence[str]
    ) -> ProtocolMessage:
        """Return it as a plain edit, which has no new content if it cannot be decrypted.

        `chats` and `editor` are all the known addresses of each. Only the editor's own messages are looked up.
        """
        target = encrypted.targetMessageKey
        try:
            secrets = await read_secrets(self.session_database, chats, editor, target.ID)
        except WhatsAppSecretsUnreadable as error:
            log.warning("whatsapp_secrets_not_read", cause=error)
            secrets = []
        opened = unwrapped(_decrypt(encrypted, secrets, editor))
        inner = opened.protocolMessage if opened.HasField("protocolMessage") else ProtocolMessage(editedMessage=opened)
        # The target that is named inside is not believed, since the key was derived for the outer one.
        return ProtocolMessage(
            type=ProtocolMessage.MESSAGE_EDIT,
            key=target,
            editedMessage=inner.editedMessage,
            timestampMS=inner.timestampMS,
        )


def _decrypt(encrypted: SecretEncryptedMessage, secrets: Sequence[bytes], addresses: Sequence[str]) -> Message:
    """Try every key.

    It names the sender as author and as editor, each by phone number or LID, and nothing says which.
    """
    for secret, author, editor in itertools.product(secrets, addresses, addresses):
        info = f"{encrypted.targetMessageKey.ID}{author}{editor}{KEY_LABELS[encrypted.secretEncType]}"
        key = HKDF(SHA256(), length=32, salt=None, info=info.encode()).derive(secret)
        with contextlib.suppress(InvalidTag, ValueError, DecodeError):  # a `ValueError` is for an IV of a wrong size
            message: Message = Message.FromString(AESGCM(key).decrypt(encrypted.encIV, encrypted.encPayload, None))
            return message
    return Message()
