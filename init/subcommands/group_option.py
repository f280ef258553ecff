"""Resolves the `--group` option, which takes an id or a unique name."""

from locales import SetupError
from repositories.groups.group import Group
from repositories.storage import Storage


async def find_group(storage: Storage, id_or_name: str) -> Group | None:
    groups = await storage.directory.groups()
    wanted = id_or_name.strip()
    matches = (
        [group for group in groups if group.id == wanted]
        or [group for group in groups if group.name == wanted]
        or [group for group in groups if group.name.casefold() == wanted.casefold()]
    )
    if len(matches) > 1:
        raise SetupError("operator.group.ambiguous", name=wanted, ids=", ".join(group.id for group in matches))
    return matches[0] if matches else None
