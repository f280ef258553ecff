"""Chats as SillyTavern and its recap extension write them."""

import json

from tests.support.discord_objects import File

HEADER = {"user_name": "Rui", "character_name": "Mara", "create_date": "2024-05-01@10h00m00s", "chat_metadata": {}}


def post(number, text=None, recap=None, **more):
    """Mara has the even numbers."""
    extra = {"extra": more.pop("extra", {}) | ({"auto_recap_memory": recap} if recap else {})}
    said = {"send_date": f"2024-05-01T{10 + number // 60}:{number % 60:02}:00.000Z", "mes": text or f"post{number}x"}
    return {"name": "Rui" if number % 2 else "Mara", "is_user": bool(number % 2)} | said | extra | more


def scene(name, *versions, current=0, **more):
    listed = [{"version": n, "timestamp": 1714560000000 + n, "content": each} for n, each in enumerate(versions)]
    recaps = {"scene_recap_versions": listed, "scene_recap_current_index": current, "scene_recap_hash": "f00d"}
    shown = recaps | {"scene_recap_memory": versions[current]} if versions else {}
    return {"scene_break": True, "scene_break_visible": True, "scene_break_name": name} | shown | more


def encode(lines):
    return "\n".join(map(json.dumps, lines)).encode()


def decode(data):
    return [json.loads(line) for line in data.splitlines()]


async def bring(world, data, channel=None, user=None, **options):
    file = File("unnamed.txt", data if isinstance(data, bytes) else encode(data))
    return (await world.command(user or world.ada, "import", channel, file=file, confirm=True, **options)).text


async def take(world, channel=None):
    [data] = (await world.command(world.ada, "export", channel, format="sillytavern")).files.values()
    return decode(data)


def everything(world):
    tables = "messages swipes message_data message_recaps scenes recaps provenance provenance_sources facts settings"
    return {name: world.query(f"SELECT * FROM {name}") for name in [*tables.split(), "break_checks", "appearances"]}
