"""Schemathesis, from the OpenAPI document, against the running bot."""

import asyncio
import os
import sys

import pytest

from tests.support.process import finish

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
CONFIG = """
[dictionaries]
group = {{ values = ["{group}"] }}
conversation = {{ values = ["{conversation}"] }}
spare = {{ values = ["discord:1"] }}
key = {{ values = ["venue"] }}
fact = {{ values = {facts} }}
setting = {{ values = {settings} }}

[parameters]
"path.group" = {{ dictionary = "group", probability = 0.9 }}
"path.conversation" = {{ dictionary = "conversation", probability = 0.7 }}
"path.key" = {{ dictionary = "key", probability = 0.3 }}
"path.fact" = {{ dictionary = "fact", probability = 0.7 }}
"path.setting" = {{ dictionary = "setting", probability = 0.9 }}
"query.seen_from" = {{ dictionary = "conversation", probability = 0.7 }}
"query.scope" = {{ dictionary = "conversation", probability = 0.7 }}
"body.group_id" = {{ dictionary = "group", probability = 0.9 }}

# Or the other routes would find their conversation unmapped.
[[operations]]
include-path = "/api/v1/mappings/{{conversation}}"
parameters = {{ "path.conversation" = {{ dictionary = "spare", probability = 0.5 }} }}
"""


@pytest.mark.skipif(
    not os.environ.get("SLOW_TESTS"), reason="Schemathesis is slow: SLOW_TESTS=1 runs it, as .ci/run does"
)
@pytest.mark.timeout(900)
async def test_schemathesis_finds_no_server_error(stage, owner, general, tmp_path):
    facts = [(await owner.ok("POST", "facts", {"text": f"Fact {number}"}))["id"] for number in range(20)]
    stage.query("UPDATE facts SET is_pending = provenance_seq % 2")
    await owner.ok("PUT", "notes/venue", {"value": "pier"})
    settings = [each["key"] for each in await owner.get("settings")]
    config = CONFIG.format(group=owner.group, conversation=general, facts=facts, settings=settings)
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
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    result = await finish(process, seconds=850)

    print(result.out, result.err)
    assert result.status == 0
    assert stage.model.requests, "it never got as far as a turn"
