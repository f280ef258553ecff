"""`kith migrate` moves the database between SQLite and PostgreSQL."""

from argparse import Namespace

from init.environment import Environment
from locales import Catalog, SetupError
from repositories.db.database import StorageError
from repositories.db.engines import DATABASE_FILE, POSTGRES_SCHEMES
from repositories.db.move import move_database
from repositories.privacy.data_copies import BACKUPS_FOLDER, BEFORE_MOVE


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    source, file = environment.postgres_url, (environment.data_dir / DATABASE_FILE).absolute()
    target = None if arguments.to == "sqlite" else arguments.to
    if target is not None and not target.startswith(POSTGRES_SCHEMES):
        raise SetupError("moving.bad_target")
    if not source and not file.exists():
        raise SetupError("moving.nothing", path=file)
    if not target and file.exists():
        raise SetupError("moving.file_exists", path=file)
    try:
        groups, messages = await move_database(environment.data_dir, source, target)
    except StorageError as error:
        raise SetupError("moving.failed", cause=error) from error
    print(catalog.operator("moving.done", groups=groups, messages=messages))
    print(catalog.operator("moving.now_set" if target else "moving.now_unset"))
    kept = environment.data_dir / BACKUPS_FOLDER / BEFORE_MOVE
    print(catalog.operator("moving.old_server" if source else "moving.old_file", path=kept))
    return 0
