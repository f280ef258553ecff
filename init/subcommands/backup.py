"""`kith backup` writes the whole installation to one zip file."""

from argparse import Namespace

from bot.core.clock import system_clock
from init.backups.create import make_backup
from init.backups.layout import file_timestamp, locations
from init.environment import Environment
from locales import Catalog, SetupError
from repositories.db.engines import DATABASE_FILE
from repositories.privacy.data_copies import BACKUPS_FOLDER


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    data_dir, now, texts = environment.data_dir, system_clock(), catalog.operator
    if not environment.postgres_url and not (data_dir / DATABASE_FILE).is_file():
        raise SetupError("backup.nothing", path=data_dir.absolute())
    target = arguments.file or data_dir / BACKUPS_FOLDER
    if not arguments.file or target.is_dir():
        target /= f"kith-{file_timestamp(now)}.zip"
    try:
        await make_backup(data_dir, environment.postgres_url, locations(environment), target, now)
    except OSError as error:
        raise SetupError("backup.failed", cause=error) from error
    print(texts("backup.done", path=target, size=target.stat().st_size))
    print(texts("backup.secrets"))
    if environment.secret_key:
        print(texts("backup.key_apart"))
    return 0
