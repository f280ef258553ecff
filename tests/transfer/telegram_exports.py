"""Files as Telegram Desktop writes them."""

import json
from datetime import UTC, datetime

from tests.transfer.command_line import run

START = 1_700_000_000
PEOPLE = {"Ines": 11, "Rui": 12, "Marta": 5_000_000_013, "Kith": 99}
TOKEN = "99:a-token-for-tests"
BASIC, SUPERGROUP = "telegram:-500", "telegram:-1000000000700"


def entry(number, text="", by="Ines", at=None, **more):
    """`at` is in seconds, and is the number unless it is given."""
    sent = START + (number if at is None else at)
    date = f"{datetime.fromtimestamp(sent + 3600, UTC):%Y-%m-%dT%H:%M:%S}"
    fields = {"id": number, "type": "message", "date": date, "date_unixtime": str(sent)}
    return fields | {"from": by, "from_id": f"user{PEOPLE.get(by)}", "text": text} | more


def notice(number, action, **more):
    return entry(number, type="service", action=action, **more)


def chat(messages, kind="private_supergroup", number=700, name="Family"):
    return {"name": name, "type": kind, "id": number, "messages": messages}


def basic(messages, **more):
    return chat(messages, "private_group", 500, **more)


def account(*chats, left=()):
    return {
        "about": "Here is the data you requested. Remember: Telegram is ad free.",
        "personal_information": {"user_id": PEOPLE["Ines"], "first_name": "Ines", "phone_number": "+351 900"},
        "contacts": {"about": "", "list": [{"first_name": "Dentist", "phone_number": "+351 901"}]},
        "chats": {"about": "", "list": list(chats)},
        "left_chats": {"about": "", "list": list(left)},
    }


def encode(document):
    return json.dumps(document, indent=1, ensure_ascii=False).encode()


async def bring(world, document, *options, group="Family"):
    """Run `kith import`, and give what it printed."""
    file = world.data_dir.parent / "result.json"
    file.write_bytes(document if isinstance(document, bytes) else encode(document))
    return await run(world, "import", file, "--group", group, *options)
