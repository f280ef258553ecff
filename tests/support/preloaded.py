"""What the fork server imports and reads, once, so that the commands that are forked from it need not."""

import contextlib
import gc
import importlib
import pkgutil

import pytest

from bot.providers.catalogue import ModelCatalogue
from init import subcommands
from locales import Catalog
from tests.support import caches

for module in (
    *(each.name for each in pkgutil.iter_modules(subcommands.__path__, "init.subcommands.")),
    *("init.platforms.discord", "init.platforms.whatsapp_cloud", "tests.support.process", "uvloop"),
):
    with contextlib.suppress(ImportError):  # it needs an extra
        importlib.import_module(module)

caches.install(pytest.MonkeyPatch())
Catalog()
ModelCatalogue()
gc.freeze()
