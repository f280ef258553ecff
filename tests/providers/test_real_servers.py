"""Conversations with a real Ollama and a real llama.cpp server, on a model of 135M parameters."""

import asyncio
import contextlib
import os
import re

import httpx
import pytest
from aiohttp.test_utils import unused_port

from tests.support.process import kith

pytestmark = pytest.mark.timeout(1500)  # a CPU reads long prompts slowly
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CALL = '<tool_call>\n{"name": "search_memory", "arguments": {"query": "boat"}}\n</tool_call>'
# So small a model calls a tool only by copying, so the templates follow each question with examples to copy.
ASKING = "<|im_start|>user\nSearch.<|im_end|>\n"
EXAMPLES = f"{ASKING}<|im_start|>assistant\n{CALL}<|im_end|>\n" * 3 + ASKING
OLLAMA_TEMPLATE = (
    "{{ if .Tools }}<|im_start|>system\nTools: {{ .Tools }}<|im_end|>\n{{ end }}"
    "{{ range $i, $_ := .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}"
    '{{ if .ToolCalls }}<tool_call>\n{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", '
    '"arguments": {{ .Function.Arguments }}}\n{{ end }}</tool_call>{{ end }}<|im_end|>\n'
    '{{ if and $.Tools (eq .Role "user") (eq (len (slice $.Messages $i)) 1) }}' + EXAMPLES + "{{ end }}"
    "{{ end }}<|im_start|>assistant\n"
)
JINJA_TEMPLATE = (
    "{% if tools %}<|im_start|>system\nTools: {{ tools | tojson }}<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}{{ '\\n' }}{{ m.content or '' }}"
    '{% for c in m.tool_calls or [] %}<tool_call>\n{"name": "{{ c.function.name }}", '
    '"arguments": {{ c.function.arguments | tojson }}}\n</tool_call>{% endfor %}<|im_end|>\n'
    "{% if m.role == 'user' and loop.last and 'boat' in m.content %}" + EXAMPLES + "{% endif %}"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def program(variable):
    if not (path := os.environ.get(variable)):
        pytest.skip(f"{variable} does not name the program; .ci/run installs it")
    return path


async def weights():
    from bot.providers.local.weights import locate_gguf

    return await asyncio.to_thread(locate_gguf, MODEL)


@contextlib.asynccontextmanager
async def running(command, log, ready_at, variables=None):
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(*map(str, command), env=variables, stdout=output, stderr=output)
    try:
        async with httpx.AsyncClient(trust_env=False, timeout=None) as http:
            while True:
                assert process.returncode is None, log.read_text()
                with contextlib.suppress(httpx.TransportError):
                    if (await http.get(ready_at)).is_success:
                        break
                await asyncio.sleep(0.1)
            yield http
    finally:
        process.terminate()
        await process.wait()


async def converse(stage, address):
    """200 lines of chatter, then a question that takes a tool. Return the turn's responses."""
    outcomes = asyncio.Queue()
    variables = {"LLM_BASE_URL": f"{address}/v1", "LLM_MODEL": "smol", "LLM_API_KEY": ""}
    stage.more_variables = variables | {"LLM_IDLE_SECONDS": "900", "LLM_TURN_SECONDS": "1200"}
    await stage.start(effects=[outcomes.put])
    await stage.configure(temperature=0, reply_tokens=50, reasoning_effort="none")
    await stage.say(stage.ada, "The boat is called Petrel.")
    for number in range(200):
        stage.discord.say(
            stage.general, stage.cleo, f"Buoy {number} is at {number * 7919}, {number * 104729}; all calm."
        )
    await stage.settle()
    stage.discord.say(stage.general, stage.ben, "@bot what is the boat called?")
    outcome = await outcomes.get()

    assert outcome.error is None
    first, *later = outcome.turn.model.completions
    assert ([call.name for call in first.tool_calls], bool(later)) == (["search_memory"], True)
    assert later[-1].text.strip()
    return first, later[-1]


async def test_ollama_drops_nothing_of_a_busy_channel(stage, tmp_path):
    ollama, log, address = program("OLLAMA"), tmp_path / "log", f"http://127.0.0.1:{unused_port()}"
    variables = {"HOME": str(tmp_path), "OLLAMA_HOST": address, "OLLAMA_DEBUG": "1", "OLLAMA_NO_CLOUD": "1"}
    recipe = f'FROM {await weights()}\nTEMPLATE """{OLLAMA_TEMPLATE}"""\nPARAMETER stop <|im_end|>\n'
    recipe += "PARAMETER temperature 0\n"  # the doctor sets none, and so small a model would sometimes garble its call
    (tmp_path / "Modelfile").write_text(recipe)
    async with running([ollama, "serve"], log, address, variables) as http:
        creating = await asyncio.create_subprocess_exec(ollama, "create", "smol", cwd=tmp_path, env=variables)
        assert await creating.wait() == 0

        first, last = await converse(stage, address)
        doctor = await kith(stage, "doctor")
        missing = await kith(stage, "doctor", LLM_MODEL="not-pulled")

        assert 4096 < first.usage.prompt_tokens < 8192  # more than Ollama allows by default
        assert last.usage.prompt_tokens > 4096
        assert "truncating" not in log.read_text()
        assert re.findall(r"Operation:commit .*KvSize:(\d+)", log.read_text()) == ["8192"]  # it was loaded once
        assert "It called a tool and took the result. Its context holds 8,192 tokens." in doctor.out, doctor.out
        assert "ollama pull" in missing.out

        # The log would have told: the same happens on the compatible endpoint.
        messages = [
            {"role": role, "content": "1 " * size} for role, size in (("user", 5000), ("assistant", 1), ("user", 1))
        ]
        await http.post(f"{address}/v1/chat/completions", json={"model": "smol", "messages": messages, "max_tokens": 1})
        assert "truncating" in log.read_text()


async def test_llama_cpp_gets_prompts_that_fit_the_context_it_was_started_with(stage, tmp_path):
    server, log, port = program("LLAMA_SERVER"), tmp_path / "log", unused_port()
    (template := tmp_path / "tools.jinja").write_text(JINJA_TEMPLATE)
    command = [server, "-m", await weights(), "-c", 4096, "--chat-template-file", template, "--port", port]
    async with running([*command, "--host", "127.0.0.1", "--offline"], log, f"http://127.0.0.1:{port}/health"):
        first, _ = await converse(stage, f"http://127.0.0.1:{port}")

        assert 1500 < first.usage.prompt_tokens < 4096
        assert "exceeds the available context" not in log.read_text()
        assert "4,096 tokens, $0 in" in (await stage.command(stage.ada, "model view")).text
