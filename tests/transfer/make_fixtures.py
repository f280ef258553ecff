"""Builds the archive and the database that every later version must still open. Run it once for each format:

python -m tests.transfer.make_fixtures
"""

import asyncio
import gzip
import tempfile
from pathlib import Path

from bot.transfer.archive.manifest import VERSION
from repositories.engines import DATABASE_FILE
from tests.support.world import World
from tests.transfer.archives import export_of, fill

FIXTURES = Path(__file__).parent / "fixtures"


async def build(scratch):
    world = World(scratch / "data")
    await world.discord.start()
    await world.model.start()
    await world.start()
    await fill(world)
    [group] = await world.storage.directory.groups()
    archive = await export_of(world.storage, group)
    await world.kill()
    await world.discord.runner.cleanup()
    await world.model.runner.cleanup()
    world.query("VACUUM")
    return archive, gzip.compress((world.data_dir / DATABASE_FILE).read_bytes(), mtime=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        built = asyncio.run(build(Path(folder)))
    FIXTURES.mkdir(exist_ok=True)
    for suffix, data in zip(("zip", "sqlite3.gz"), built, strict=True):
        (FIXTURES / f"format-{VERSION}.{suffix}").write_bytes(data)
