"""Numbered SQL files, applied in order and recorded in `schema_versions`. A blank line ends each statement."""

from pathlib import Path

from locales import SetupError
from repositories.database import Database, Transaction


async def migrate(database: Database) -> None:
    """Bring the schema up to date in one transaction."""
    scripts = {int(path.name.partition("_")[0]): path for path in sorted(Path(__file__).parent.glob("*.sql"))}

    async def work(tx: Transaction) -> None:
        await tx.execute("CREATE TABLE IF NOT EXISTS schema_versions (version INTEGER PRIMARY KEY)")
        applied = {version for (version,) in await tx.fetch("SELECT version FROM schema_versions")}
        if applied - scripts.keys():
            raise SetupError("operator.database.newer", found=max(applied), known=max(scripts))
        for version in sorted(scripts.keys() - applied):
            for statement in scripts[version].read_text("utf-8").split(";\n\n"):
                await tx.execute(statement)
            await tx.execute("INSERT INTO schema_versions (version) VALUES (:version)", version=version)

    await database.write(work)
