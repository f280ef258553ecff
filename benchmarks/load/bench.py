"""A bot's process between the tests' fake Discord and an instant model, with clocks on both. Linux only."""

import asyncio
import contextlib
import os
import re
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.core.clock import system_clock
from tests.support.discord import FakeDiscord
from tests.support.discord_objects import Channel, Message, User
from tests.support.loopback import HANG_TIMEOUT, eventually
from tests.support.model import FakeModel, Request
from tests.support.process import ROOT

KITH, BARE_BOT = ("bot", "run"), ("benchmarks.load.bare_bot",)
LAST_WORD = "Over."


@dataclass
class Exchange:
    asked_at: float = field(default_factory=time.monotonic)
    shown_at: float = 0
    is_over: asyncio.Event = field(default_factory=asyncio.Event)


class TimedDiscord(FakeDiscord):
    def __init__(self) -> None:
        super().__init__(system_clock)
        self.exchanges: dict[Channel, Exchange] = {}

    def announce(self, message: Message, event: str = "MESSAGE_CREATE") -> None:
        super().announce(message, event)
        if message.is_ours and (exchange := self.exchanges.get(message.channel)):
            exchange.shown_at = exchange.shown_at or time.monotonic()
            if message.text.endswith(LAST_WORD):
                exchange.is_over.set()


class Bench:
    def __init__(self, folder: Path, module: Sequence[str], embeddings: str) -> None:
        self.data_dir, self._module, self._embeddings = folder, module, embeddings
        self.discord, self.model = TimedDiscord(), FakeModel()
        self.model.responder, self.words = self._respond, 20
        self.last_request, self.requested_at = Request({}), 0.0
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> float:
        """Return the seconds until it is connected."""
        variables = {
            "DATA_DIR": str(self.data_dir),
            "DISCORD_TOKEN": self.discord.token,
            "DISCORD_API_BASE": f"{self.discord.address}/api",
            "DISCORD_GATEWAY_URL": self.discord.address.replace("http", "ws"),
            "LLM_BASE_URL": self.model.url,
            "LLM_MODEL": "test-model",
            "BUDGET_INSTALLATION": "$100000/day",  # so that it is checked, and never reached
            "EMBEDDINGS": self._embeddings,
            "PYTHONPATH": str(ROOT),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        began = time.monotonic()
        with (self.data_dir / "log").open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                sys.executable, "-m", *self._module, cwd=self.data_dir, env=os.environ | variables, stderr=log
            )
        await eventually(lambda: self.discord.is_connected)
        return time.monotonic() - began

    async def stop(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.terminate()
            await self._process.wait()
            await eventually(lambda: not self.discord.is_connected)

    async def kill(self) -> None:
        self._process.kill()
        await self._process.wait()
        await eventually(lambda: not self.discord.is_connected)

    async def ask(self, channel: Channel, user: User, text: str) -> Exchange:
        exchange = self.discord.exchanges[channel] = Exchange()
        self.discord.say(channel, user, f"@bot {text}")
        await asyncio.wait_for(exchange.is_over.wait(), HANG_TIMEOUT)
        return exchange

    async def cpu_once_idle(self, quiet_seconds: float = 1) -> float:
        """The seconds that it has used, background work included."""
        before = -1.0
        while (now := self._cpu()) - before > 0.025 * quiet_seconds:
            before = now
            await asyncio.sleep(quiet_seconds)
        return now

    def megabytes(self, *, at_peak: bool = False) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(rf"{'VmHWM' if at_peak else 'VmRSS'}:\s+(\d+)", status)[1]) / 1024

    def _cpu(self) -> float:
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def _respond(self, request: Request) -> list[str]:
        self.last_request, self.requested_at = self.model.requests.pop(), time.monotonic()
        return ["word "] * (self.words - 1) + [LAST_WORD]


@contextlib.asynccontextmanager
async def open_bench(module: Sequence[str], embeddings: str = "off") -> AsyncIterator[Bench]:
    async with contextlib.AsyncExitStack() as opened:
        bench = Bench(Path(opened.enter_context(tempfile.TemporaryDirectory())), module, embeddings)
        for fake in (bench.discord, bench.model):
            await fake.start()
            opened.push_async_callback(fake.runner.cleanup)
        opened.push_async_callback(bench.stop)
        yield bench
