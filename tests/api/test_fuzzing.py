"""Schemathesis, from the OpenAPI document, against the running bot."""

import asyncio
import os
import sys

import pytest

from tests.support.dashboard import WHATSAPP_EXPORT
from tests.support.database import only_on_sqlite
from tests.support.process import finish

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
CONFIG = """
[dictionaries]
group = {{ values = ["{group}"] }}
conversation = {{ values = ["{conversation}"] }}
spare = {{ values = ["discord:1"] }}
key = {{ values = ["venue"] }}
fact = {{ values = {facts} }}
lasting_fact = {{ values = ["{lasting_fact}"] }}
token = {{ values = {tokens} }}
setting = {{ values = {settings} }}
value = {{ values = {values} }}

[parameters]
"path.group" = {{ dictionary = "group", probability = 0.9 }}
"path.conversation" = {{ dictionary = "conversation", probability = 0.7 }}
"path.key" = {{ dictionary = "key", probability = 0.3 }}
"path.fact" = {{ dictionary = "fact", probability = 0.7 }}
"path.token_id" = {{ dictionary = "token", probability = 0.7 }}
"path.setting" = {{ dictionary = "setting", probability = 0.9 }}
"query.seen_from" = {{ dictionary = "conversation", probability = 0.7 }}
"query.scope" = {{ dictionary = "conversation", probability = 0.7 }}
"body.group_id" = {{ dictionary = "group", probability = 0.9 }}

# Or the other routes would find their conversation unmapped.
[[operations]]
include-path = "/api/v1/mappings/{{conversation}}"
parameters = {{ "path.conversation" = {{ dictionary = "spare", probability = 0.5 }} }}

[[operations]]
include-operation-id = "reword_fact"
parameters = {{ "path.fact" = {{ dictionary = "lasting_fact", probability = 0.9 }} }}

[[operations]]
include-operation-id = "set_setting"
parameters = {{ "body.value" = {{ dictionary = "value", probability = 0.7 }} }}
"""
# Random bytes are of no format, so they would never get past the import's first check.
HOOKS = """
import schemathesis
from hypothesis import strategies as st

@st.composite
def files(draw):
    file = draw(st.sampled_from({files!r}))
    at = draw(st.integers(0, len(file)))
    return file if draw(st.booleans()) else file[:at] + draw(st.binary(max_size=4)) + file[at + 1 :]

schemathesis.openapi.media_type("application/octet-stream", files())
"""
VALUES = ["1", "20", "on", "off", "0.5", "UTC", "$5/day", "a, b"]
ODD_VALUES = ["", " ", "\0", "²", "-1", "nan", "inf", "1e999", "9" * 5000, "$1e99/day", "../x", "{0}", [], [""], 1e308]

pytestmark = [pytest.mark.slow, only_on_sqlite]


@pytest.mark.timeout(900)
async def test_schemathesis_finds_no_server_error(stage, owner, general, tmp_path):
    facts = [(await owner.ok("POST", "facts", {"text": f"Fact {number}"}))["id"] for number in range(20)]
    await stage.execute("UPDATE facts SET is_pending = provenance_seq % 2")
    await owner.ok("PUT", "notes/venue", {"value": "pier"})
    settings = [each["key"] for each in await owner.get("settings")]
    lasting = (await owner.ok("POST", "facts", {"text": "Nothing deletes this one"}))["id"]
    tokens = [(await owner.ok("POST", "tokens", {"name": "Spare"}))["id"] for _ in range(5)]
    config = CONFIG.format(
        group=owner.group,
        conversation=general,
        facts=facts,
        settings=settings,
        values=VALUES,
        lasting_fact=lasting,
        tokens=tokens,
    )
    files = [WHATSAPP_EXPORT, (await owner.send("GET", "export")).body]
    (tmp_path / "hooks.py").write_text(HOOKS.format(files=files))
    (tmp_path / "schemathesis.toml").write_text(config)

    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{owner.address}/api/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {owner.token}", "--checks", CHECKS, "--phases", "coverage,fuzzing"),
        *(
            "--max-examples",
            os.environ.get("FUZZ_EXAMPLES", "15"),
            "--seed",
            "1",
            "--no-color",
            "--request-timeout",
            "60",
        ),
        cwd=tmp_path,
        env=os.environ | {"SCHEMATHESIS_HOOKS": "hooks"},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    result = await finish(process, seconds=850)

    print(result.out, result.err)
    assert result.status == 0
    assert stage.model.requests, "it never got as far as a turn"
    assert stage.query("SELECT 1 FROM settings"), "it never changed a setting"
    assert stage.query("SELECT 1 FROM messages WHERE text LIKE '%pier nine%'"), "it never imported a file"


async def test_every_setting_takes_or_refuses_every_odd_value_and_turns_go_on(owner):
    keys = [each["key"] for each in await owner.get("settings")]

    for value in [*ODD_VALUES, *VALUES]:
        for key in keys:
            assert (await owner.send("PUT", f"settings/{key}", {"value": value})).status in (200, 422), (key, value)
        assert len(await owner.get("settings")) == len(keys)
        assert (await owner.say("Ines", "hello"))[-1]["failure"] != "interrupted", value
