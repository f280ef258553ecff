import asyncio
import io
import os

import pytest
from rich.console import Console

from bot.platforms.terminal.platform import TerminalPlatform
from tests.support.loopback import HANG_TIMEOUT
from tests.support.model import Gate, Refuses
from tests.support.process import finish, kith, spawn


async def test_each_piped_line_is_finished_before_the_next(stage):
    stage.model.will("First ", "answer.\x1b[2J")
    stage.model.will("Second answer.")
    typed = "\ufeffolá\r\n\r\n/config set timezone asia/tokyo\r\ntwo".encode()
    result = await kith(stage, "chat", "--group", "Family", "--as", "Ines", typed=typed)

    assert (result.status, result.err) == (0, "")
    assert result.out == "First answer.[2J\n`timezone` is now Asia/Tokyo for the group.\nSecond answer.\n"
    assert stage.model.last.system.startswith("You are participating in the terminal chat 'Family'")
    assert all(part in stage.model.last.text for part in ("Ines: olá", "Asia/Tokyo", "Ines: two"))


async def test_a_group_is_remembered_between_runs_and_kept_from_others(stage):
    await kith(stage, "chat", "--group", "Family", typed="alpha")
    await kith(stage, "chat", "--group", "Office", typed="bravo")
    await kith(stage, "chat", "--group", "family", typed="charlie")

    assert ["alpha" in request.text for request in stage.model.requests] == [True, False, True]


async def test_with_no_platform_configured_plain_kith_is_the_chat(stage):
    assert (await kith(stage, typed="hi", DISCORD_TOKEN="")).out == "Okay.\n"


async def test_a_failure_says_what_to_do_and_sets_the_exit_status(stage):
    stage.model.will(Refuses(401))
    result = await kith(stage, "chat", typed="one\ntwo")

    assert result.status == 1
    assert result.out.splitlines()[1] == "Okay."
    assert "LLM_API_KEY" in result.err
    assert "Traceback" not in result.err


@pytest.mark.slow
async def test_the_chat_ends_when_nobody_reads_its_answers(stage):
    unread, output = os.pipe()
    os.close(unread)
    process = await spawn(stage.data_dir.parent, "chat", stdout=output, **stage.variables)
    os.close(output)
    _, complaints = await process.communicate(b"one\ntwo\nthree\n")

    assert (process.returncode, len(stage.model.requests)) == (1, 1)
    assert b"Traceback" not in complaints
    assert b"Exception ignored" not in complaints


async def test_a_running_bot_sees_what_another_process_changes(world):
    await world.prompt()
    await kith(world, "chat", "--group", "Harbour", typed="/config set instructions Speak like a pirate.")
    async with asyncio.timeout(HANG_TIMEOUT):
        while "pirate" not in await world.prompt():  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    assert "Speak like a pirate." in world.model.last.system


async def test_on_a_screen_a_reply_is_redrawn_in_place():
    screen = io.StringIO()
    terminal = TerminalPlatform(Console(file=screen, force_terminal=True, width=40), "Kith")
    await terminal.show_typing("terminal:1")
    message_id = await terminal.send("terminal:1", "Once", key="1")
    await terminal.edit("terminal:1", message_id, "Once upon a time" + "\nList<String>" * 50)
    terminal.finish_live_reply()

    erase_line = "\x1b[2K"
    assert screen.getvalue().count("Kith") == 1
    assert screen.getvalue().rpartition(erase_line)[2].startswith("Once upon a time")
    assert screen.getvalue().rpartition(erase_line)[2].count("List<String>") == 50


async def test_a_second_terminal_does_not_take_over_the_first_ones_reply(stage):
    stage.model.will(gate := Gate(), "For the first.")
    first = asyncio.create_task(kith(stage, "chat", typed="one"))
    await gate.reached.wait()
    second = asyncio.create_task(kith(stage, "chat", typed="two"))
    await asyncio.wait([second], timeout=3)
    gate.opened.set()

    assert [(await first).out, (await second).out] == ["For the first.\n", "Okay.\n"]


@pytest.mark.slow
@pytest.mark.timeout(600)  # the first run downloads it
async def test_the_real_local_model_answers(tmp_path):
    pytest.importorskip("xllamacpp", reason="the extra `local` is not installed")
    process = await spawn(tmp_path, "chat", LOCAL_MODEL="HuggingFaceTB/SmolLM2-135M-Instruct", EMBEDDINGS="off")
    result = await finish(process, "/config set temperature 0\nWhat is the capital of France?\n", seconds=580)

    assert result.status == 0, result.err
    assert "Paris" in result.out


@pytest.mark.slow
async def test_a_file_that_is_no_model_gives_advice(tmp_path):
    pytest.importorskip("xllamacpp", reason="the extra `local` is not installed")
    (tmp_path / "broken.gguf").write_text("not a model")
    result = await finish(await spawn(tmp_path, "chat", LOCAL_MODEL="broken.gguf", EMBEDDINGS="off"), "hi")

    assert result.status == 1
    assert "whole GGUF file" in result.err.splitlines()[-1]
    assert "Traceback" not in result.err
