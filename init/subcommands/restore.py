"""`kith restore` replaces the installation's data with a backup, and says what became of the old data."""

from argparse import Namespace

from bot.core.clock import system_clock
from init.backups.layout import locations
from init.backups.restore import restore
from init.environment import Environment
from locales import Catalog, Refusal, SetupError


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    data_dir, source, texts = environment.data_dir, arguments.file, catalog.operator
    try:
        restored = await restore(
            source, data_dir, system_clock(), database_url=environment.postgres_url, dry_run=arguments.dry_run
        )
    except OSError as error:
        raise SetupError("backup.restore.refused", path=source, cause=f"{error}.") from error
    except Refusal as refusal:
        raise SetupError("backup.restore.refused", path=source, cause=refusal.explain(texts)) from refusal
    print(texts(f"backup.restore.{'sound' if arguments.dry_run else 'done'}", path=source, groups=restored.groups))
    if restored.replaced_folder:
        print(texts("backup.restore.kept", path=restored.replaced_folder))
    if environment.postgres_url and not arguments.dry_run:
        print(texts("backup.restore.postgres"))
    if restored.lost_privacy_choices:
        print(texts("backup.restore.lost_wishes"))
    for part, used in locations(environment).items():
        if used.resolve() != (copy := data_dir / part).resolve() and copy.exists() and not arguments.dry_run:
            print(texts("backup.restore.elsewhere", used=used, copy=copy))
    return 0
