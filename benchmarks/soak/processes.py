"""A `kith run` that is started again whenever it is killed."""

import asyncio
import contextlib
import json
import resource
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.soak import probe
from benchmarks.soak.heap import Heap
from tests.support.loopback import eventually
from tests.support.process import spawn


class Runner:
    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        self._folder, self._variables = folder, variables
        self.log: list[str] = []
        self.unasked_exits = 0
        self._process: asyncio.subprocess.Process | None = None
        self._is_excused = False

    async def keep_running(self) -> None:
        while True:
            self._process = process = await spawn(self._folder, "run", **self._variables)
            try:
                async for line in process.stderr:
                    self.log.append(line.decode().rstrip())
                await process.wait()
            finally:
                if process.returncode is None:
                    process.kill()
                    await process.wait()
            is_refusal = process.returncode == 1 and "cannot be" in self.log[-1]  # it started during an outage
            self.unasked_exits += not (self._is_excused or is_refusal)
            self._is_excused = False
            await asyncio.sleep(1)

    def kill(self) -> None:
        if self._process and self._process.returncode is None:
            self._is_excused = True
            self._process.kill()

    @contextlib.contextmanager
    def disk_full(self) -> Iterator[None]:
        self._limit_files(0)
        try:
            yield
        finally:
            self._limit_files(resource.RLIM_INFINITY)

    def open_files(self) -> int:
        """Sockets among them."""
        assert self._process
        return len(list(Path(f"/proc/{self._process.pid}/fd").iterdir()))

    async def weigh(self) -> Heap:
        assert self._process
        file = probe.heap_file(self._folder, self._process.pid)
        file.unlink(missing_ok=True)
        self._process.send_signal(probe.SIGNAL)
        await eventually(file.exists)
        return Heap(**json.loads(file.read_text()))

    def _limit_files(self, size: int) -> None:
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                resource.prlimit(self._process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
