"""Pins a release: adds a sample of each stored format that has none yet, and records what may no longer change.

python -m tests.released.pin
"""

import asyncio
import gzip
import hashlib
import tempfile
from pathlib import Path

from bot.transfer.archive.manifest import VERSION
from init.backups.create import make_backup
from init.backups.layout import FORMAT, locations
from init.environment import Environment
from repositories.db import migrations
from repositories.db.engines import DATABASE_FILE
from tests.support.process import ROOT
from tests.support.world import World
from tests.transfer.archives import export_of, fill

RELEASED = Path(__file__).parent
CHECKSUMS = RELEASED / "SHA256SUMS"


def checksum(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def pinned():
    """Each released file's checksum, by its path."""
    return {ROOT / name: digest for digest, name in map(str.split, CHECKSUMS.read_text().splitlines())}


def add_new(samples, folder):
    """Write those of the samples that the folder lacks."""
    for name, data in samples.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(data)


async def make_samples(scratch):
    """One group with something in every table, in each of the current formats."""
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
    await world.execute("VACUUM")
    [(schema,)] = world.query("SELECT MAX(version) FROM schema_versions")
    parts = locations(Environment(data_dir=world.data_dir))
    await make_backup(world.data_dir, None, parts, backup := scratch / "backup.zip", world.clock())
    return {
        f"archive-{VERSION}.zip": archive,
        f"backup-{FORMAT}.zip": backup.read_bytes(),
        f"schema-{schema}.sqlite3.gz": gzip.compress((world.data_dir / DATABASE_FILE).read_bytes(), mtime=0),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        add_new(asyncio.run(make_samples(Path(scratch))), RELEASED)
    new = sorted({*migrations.FOLDER.glob("*.sql"), *RELEASED.glob("*-*.*")} - pinned().keys())
    with CHECKSUMS.open("a") as file:
        file.writelines(f"{checksum(path)}  {path.relative_to(ROOT).as_posix()}\n" for path in new)
