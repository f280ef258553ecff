"""What is declared once has all that it needs, and what is generated from it is up to date."""

import importlib
import pkgutil

import pytest

from bot import config
from bot.commands.built_in import built_in_commands
from bot.commands.framework.declaration import Command
from bot.config.registry import built_in_settings
from bot.config.setting import Setting
from bot.web.api.built_in import built_in_routes
from bot.web.api.declaration import ApiRoute
from bot.web.dashboard.declaration import PageRoute
from bot.web.dashboard.serving import ROUTES
from init.plugin_reference import PACKAGES, declarations, exported
from init.reference import reference_pages
from locales import Catalog
from tests.support.process import ROOT

TEXTS = Catalog().default


def test_every_declared_setting_is_listed_once():
    modules = [importlib.import_module(f"bot.config.{each.name}") for each in pkgutil.iter_modules(config.__path__)]
    declared = {value.key for module in modules for value in vars(module).values() if isinstance(value, Setting)}

    assert sorted(setting.key for setting in built_in_settings()) == sorted(declared)


@pytest.mark.parametrize("name", ["commands.md", "settings.md", "plugin-api.md"])
def test_the_reference_pages_are_up_to_date(name):
    page = ROOT / "docs/reference" / name

    assert page.read_text("utf-8") == reference_pages(TEXTS)[name], "python -m init.reference docs"


def test_every_type_that_the_plugin_api_names_is_exported():
    public = [(name, value, package) for package in PACKAGES for name, value in exported(package).items()]
    named = {
        (f"{each[0]}.{member.name}", kind) for each in public for member in declarations(*each) for kind in member.types
    }
    classes = {value for _, value, _ in public if isinstance(value, type)}

    assert len(named) > 100
    assert {(where, kind) for where, kind in named if kind not in classes} == set(), "export it, or call it internal"


@pytest.mark.parametrize(
    ("package", "kind", "listed"),
    [
        ("bot.commands", Command, built_in_commands()),
        ("bot.web.api", ApiRoute, built_in_routes()),
        ("bot.web.dashboard", PageRoute, ROUTES),
    ],
)
def test_all_that_is_declared_is_listed_once(package, kind, listed):
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    modules = [importlib.import_module(each.name) for each in found]
    declared = {value for module in modules for value in vars(module).values() if isinstance(value, kind)}

    assert declared == set(listed)
    assert len(listed) == len(declared)
