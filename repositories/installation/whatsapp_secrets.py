"""Reads the message secrets that whatsmeow keeps in the linked device's session database.

The query runs in a child process. neonize has its own copy of SQLite, and two copies in one process neither see nor
keep each other's file locks. The child runs this file, which therefore imports only the standard library.
"""

import asyncio
import contextlib
import json
import sqlite3
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

READ_SECONDS = 20
SECRETS = """SELECT hex(key) FROM whatsmeow_message_secrets
             WHERE our_jid IN (SELECT jid FROM whatsmeow_device) AND message_id = :id
             AND chat_jid IN (SELECT value FROM json_each(:chats))
             AND sender_jid IN (SELECT value FROM json_each(:senders))"""


class WhatsAppSecretsUnreadable(Exception):
    """The session database is missing, locked, or laid out differently."""


async def read_secrets(database: Path, chats: Sequence[str], senders: Sequence[str], message_id: str) -> list[bytes]:
    """Return the secrets that are kept for a message under any of these addresses.

    Raises `WhatsAppSecretsUnreadable`.
    """
    params = {"id": message_id, "chats": json.dumps(chats), "senders": json.dumps(senders)}
    try:
        child = await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-I", __file__, database.as_uri()],
            input=json.dumps(params).encode(),
            capture_output=True,
            timeout=READ_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise WhatsAppSecretsUnreadable(error) from error
    if child.returncode:
        raise WhatsAppSecretsUnreadable(child.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return [bytes.fromhex(secret) for secret in child.stdout.decode().split()]


def _print_secrets(uri: str) -> None:
    with contextlib.closing(sqlite3.connect(f"{uri}?mode=ro", uri=True)) as connection:
        for (secret,) in connection.execute(SECRETS, json.load(sys.stdin)):
            print(secret)


if __name__ == "__main__":
    _print_secrets(sys.argv[1])
