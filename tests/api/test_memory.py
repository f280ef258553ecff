"""What is changed through the API is what the chat has, and the other way round."""

import json
from urllib.parse import quote

from yarl import URL


async def test_a_fact_is_added_corrected_and_forgotten(stage, owner):
    script = await owner.with_new_token()
    fact = await script.ok("POST", "facts", {"text": "Allergic to hazelnuts", "about": "Ben"})
    assert (fact["about"], fact["said_by"]) == ("Ben", "Script")
    assert "hazelnuts" in await stage.prompt()

    assert (await script.ok("PUT", f"facts/{fact['id']}", {"text": "Allergic to walnuts"}))["id"] == fact["id"]
    assert "walnuts" in (await stage.command(stage.cleo, "memory list")).text
    assert (await script.send("POST", "facts", {"text": "x" * 5000})).problem == (422, "MEMORY_TOO_LONG")

    await script.ok("DELETE", f"facts/{fact['id']}")
    assert "nuts" not in await stage.prompt()
    assert (await script.send("DELETE", f"facts/{fact['id']}")).problem == (404, "MEMORY_NO_SUCH_FACT")


async def test_facts_that_await_review_are_approved_or_rejected(stage, owner):
    kept, dropped = [(await owner.ok("POST", "facts", {"text": text}))["id"] for text in ("Tea at five", "Gossip")]
    await stage.execute("UPDATE facts SET is_pending = 1")

    assert len(await owner.get("facts", pending="true")) == 2
    await owner.ok("POST", f"facts/{kept}/approve")
    await owner.ok("POST", f"facts/{dropped}/reject")

    assert [each["text"] for each in await owner.get("facts")] == ["Tea at five"]
    assert await owner.get("facts", pending="true") == []


async def test_notes_keep_any_key_and_any_json(stage, owner):
    notes = {"a/b {c}": {"list": [1, None, "é"]}, "text": "12", "number": 12, "tiny": 1e-7, "nothing": None}
    for key, value in notes.items():
        url = URL(f"{owner.address}/api/v1/groups/{owner.group}/notes/{quote(key, safe='')}", encoded=True)
        headers = {"Authorization": f"Bearer {owner.token}"}
        async with owner.http.put(url, json={"value": value}, headers=headers) as response:
            assert response.status == 204

    for unfit in (10**30, [float("nan")]):
        assert (await owner.send("PUT", "notes/text", {"value": unfit})).status == 422
    assert await owner.get("notes") == notes
    await owner.ok("DELETE", "notes/number")
    prompt = await stage.prompt()
    assert '"text":"12"' in prompt
    assert '"number"' not in prompt


async def test_a_timeline_is_paged_without_gap_or_repeat_and_recall_finds_in_it(stage, owner, general):
    for number in range(4):
        await stage.say(stage.cleo, f"line {number}")
    pages, cursor = [], {}
    while cursor is not None:
        page = await owner.get(f"conversations/{general}/messages", limit=2, **cursor)
        pages.append([each["text"][:6] for each in page["messages"]])
        await stage.say(stage.cleo, "said meanwhile")
        cursor = page["next"] and {"before": page["next"]}

    assert pages == [["line 3", "line 2"], ["line 1", "line 0"], ["We set"]]
    best, *_ = await owner.get("recall", query="where is the picnic?")
    assert (best["author"], best["conversation"]) == ("Ben", general)


async def test_settings_are_checked_as_in_a_chat(stage, owner, general):
    changed = await owner.ok("PUT", "settings/trigger_words", {"value": ["ahoy", "land ho"]}, scope=general)
    assert (changed["value"], changed["origin"]) == (["ahoy", "land ho"], "conversation")
    await stage.say(stage.ben, "land ho, anyone?")
    assert len(stage.model.requests) == 1

    assert (await owner.ok("PUT", "settings/streaming", {"value": False}))["as_typed"] == "off"
    assert (await owner.send("PUT", "settings/timezone", {"value": "Mars"})).problem == (422, "SETTINGS_INVALID")
    assert (await owner.send("PUT", "settings/timezon", {"value": "UTC"})).status == 404
    assert (await owner.ok("DELETE", "settings/trigger_words", scope=general))["origin"] == "default"
    listed = await owner.get("settings")
    assert [each["key"] for each in listed if each["origin"] != "default"] == ["streaming"]
    for each in listed:
        assert (await owner.ok("PUT", f"settings/{each['key']}", {"value": each["as_typed"]}))["as_typed"] == each[
            "as_typed"
        ]


async def test_mappings_go_both_ways_and_an_unmapped_conversation_answers_409(stage, owner, general):
    office, script = await owner.in_new_group("Office"), await owner.with_new_token()
    assert (await script.get(f"/api/v1/mappings/{general}"))["group_name"] == "Harbour"
    assert [each["conversation"] for each in await script.get("mappings")] == [general]

    await owner.ok("DELETE", f"/api/v1/mappings/{general}")
    for client in (owner, script):
        for path in (f"/api/v1/mappings/{general}", f"conversations/{general}/working-memory"):
            assert (await client.send("GET", path)).problem == (409, "GROUP_SELECTION_REQUIRED")
    assert (await owner.send("GET", "conversations/discord:1/messages")).status == 409

    await owner.ok("PUT", f"/api/v1/mappings/{general}", {"group_id": office.group, "open": True})
    assert "lighthouse" not in await stage.prompt(text="where is the picnic?")
    assert [(each["name"], each["open"]) for each in await office.get("conversations")] == [("general", True)]


async def test_whoever_opted_out_stays_out_when_a_channel_moves_within_its_server(stage, owner, general):
    await stage.command(stage.cleo, "privacy optout")
    await stage.command(stage.ada, "group create", stage.discord.channel(stage.server, "chess"), name="Chess")
    [chess] = [each["id"] for each in await owner.get("/api/v1/groups") if each["name"] == "Chess"]

    await owner.ok("PUT", f"/api/v1/mappings/{general}", {"group_id": chess})
    await stage.say(stage.cleo, "not for keeping")

    assert b"not for keeping" not in stage.stored_bytes()


async def test_a_group_is_exported_previewed_and_imported(owner):
    await owner.ok("POST", "facts", {"text": "Tea at five"})
    archive = (await owner.send("GET", "export")).body

    for name, uses_token in (("Copy", False), ("Another", True)):
        copy = await owner.in_new_group(name)
        copy = await copy.with_new_token() if uses_token else copy
        preview = await copy.ok("POST", "import", data=archive, dry_run="true")
        assert (preview["messages"], preview["facts"], await copy.get("facts")) == (1, 1, [])
        assert (await copy.ok("POST", "import", data=archive))["added"] == 1
        assert [each["text"] for each in await copy.get("facts")] == ["Tea at five"]
        assert len(await copy.get("recall", query="picnic")) == 1
    assert (await copy.send("POST", "import", data=archive[:-40])).status == 422


async def test_an_imported_story_gets_a_conversation_that_can_be_read(owner):
    header = {"user_name": "Ines", "character_name": "Mara", "chat_metadata": {}}
    line = {"name": "Ines", "is_user": True, "send_date": "2024-05-01T10:00:00.000Z", "mes": "Once upon a tide"}
    for client in (await owner.in_new_group("Tales"), await owner.with_new_token()):
        report = await client.ok("POST", "import", data=f"{json.dumps(header)}\n{json.dumps(line)}".encode())

        [story] = report["conversations"]
        page = await owner.get(f"/api/v1/groups/{client.group}/conversations/{story['id']}/messages")
        assert [each["text"] for each in page["messages"]] == ["Once upon a tide"]
