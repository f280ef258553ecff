import json

import pytest

from locales import Refusal
from tests.support.database import open_storage
from tests.transfer.archives import edited, entries, export_of, import_archive, lines, zipped
from tests.transfer.exports import TEXTS
from tests.transfer.test_archive import ARCHIVE, NEW


def changed(data, table, **fields):
    first, *rest = lines(data, table)
    return edited(data, **{table: [first | fields, *rest]})


async def test_a_bad_archive_is_refused_with_its_cause_and_place(tmp_path):
    sound = ARCHIVE.read_bytes()
    found = entries(sound)
    manifest = json.loads(found["manifest.json"])
    at = sound.index(b"messages.jsonl") + 60
    complaints = {
        "is cut off after": sound[:-300],
        "messages.jsonl in the archive is damaged": sound[:at] + bytes(20) + sound[at + 20 :],
        "not a Kith archive": zipped({"manifest.json": "{}"}),
        "of format 3": zipped(found | {"manifest.json": json.dumps(manifest | {"version": 3})}),
        "the table invites": edited(sound, invites=[]),
        "facts.jsonl is missing": zipped({name: data for name, data in found.items() if name != "facts.jsonl"}),
        "facts.jsonl has 0 lines": zipped(found | {"facts.jsonl": ""}),
        "notes.jsonl:1 is not valid JSON": zipped(found | {"notes.jsonl": "[" * 5000}),
        "leads outside": zipped(found | {"../x": ""}),
        "would unpack to 70 MB": zipped(found | {"zeros": bytes(70 << 20)}),
        "messages.jsonl:1: sent_at cannot be 'noon'": changed(sound, "messages", sent_at="noon"),
        "documents.jsonl:1: id cannot be": changed(sound, "documents", id="../x"),
        "facts.jsonl:1: provenance refers to 'x'": changed(sound, "facts", provenance="x"),
        "facts.jsonl:1: group_id is not a field": changed(sound, "facts", group_id="other"),
        "nested more than": changed(sound, "notes", value=json.loads("[" * 150 + "]" * 150)),
        "not valid for 'timezone'": changed(sound, "settings", value="Mars/Olympus"),
        "not valid for 'rule'": changed(sound, "schedules", rule="DTSTART:20200101T000000\nRRULE:FREQ=SECONDLY"),
        "not valid for 'gap'": changed(sound, "schedules", gap=1),
        "does not match its swipes": edited(sound, swipes=lines(sound, "swipes")[:1]),
    }
    async with open_storage(tmp_path) as storage:
        for complaint, data in complaints.items():
            with pytest.raises(Refusal) as refused:
                await import_archive(storage, NEW, data)
            assert complaint in refused.value.explain(TEXTS)
            assert await storage.directory.groups() == []


async def test_an_archive_may_be_unpacked_saved_on_windows_and_zipped_again(tmp_path):
    sound = ARCHIVE.read_bytes()
    resaved = {
        f"Harbour/{name}": data if name.startswith("files") else b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")
        for name, data in entries(sound).items()
    }
    async with open_storage(tmp_path) as storage:
        await import_archive(storage, NEW, zipped({"__MACOSX/._Harbour": "", **resaved}))
        again = lines(await export_of(storage, NEW), "messages")
    for old, new in zip(lines(sound, "messages"), again, strict=True):
        del old["was_open"], old["posted_for"]
        assert old.items() <= new.items()


async def test_working_memory_finds_its_conversation_by_its_scene_or_else_its_value(tmp_path):
    sound = ARCHIVE.read_bytes()
    [part], scene = lines(sound, "working_parts"), lines(sound, "scenes")[0]
    here, origins = part.pop("conversation_id"), [each["uid"] for each in lines(sound, "provenance")]
    parts = [
        part | {"provenance": origins[0], "part": "a", "scene_id": scene["id"], "group_id": None},
        part
        | {"provenance": origins[1], "part": "b", "scene_id": None, "value": json.dumps({"conversation_id": here})},
        part | {"provenance": origins[2], "part": "c", "scene_id": ""},
    ]
    async with open_storage(tmp_path) as storage:
        imported = await import_archive(storage, NEW, edited(sound, working_parts=parts))
        placed = lines(await export_of(storage, NEW), "working_parts")

    assert [(each["part"], each["conversation_id"]) for each in placed] == [("a", here), ("b", here)]
    assert "working_parts.jsonl:3" in imported.notices[0].explain(TEXTS)
