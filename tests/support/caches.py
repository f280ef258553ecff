"""Does once for all tests what a real bot does once in its life, and what would be much of each test's time."""

import functools
import ssl
import tomllib
from types import SimpleNamespace

import jinja2

from bot.platforms.discord import slash
from bot.providers import catalogue
from locales import catalog


def install(patch):
    read = functools.cache(catalog.load_templates)
    patch.setattr(catalog, "load_templates", lambda language: dict(read(language)))
    patch.setattr(catalogue, "tomllib", SimpleNamespace(loads=functools.cache(tomllib.loads)))
    patch.setattr(ssl, "create_default_context", _once_for_each_bundle(ssl.create_default_context))
    patch.setattr(slash, "describe_commands", _once_for_equal_arguments(slash.describe_commands))
    patch.setattr(jinja2.Environment, "compile", _once_for_each_source(jinja2.Environment.compile))


def _once_for_each_bundle(create):
    cached = functools.cache(create)
    return lambda *purpose, **files: (
        cached(**files) if files.get("cafile") and not purpose else create(*purpose, **files)
    )


def _once_for_equal_arguments(function):
    """For arguments that have no hash."""
    calls = []

    def cached(*arguments):
        for earlier, result in calls:
            if earlier == arguments:
                return result
        calls.append((arguments, result := function(*arguments)))
        return result

    return cached


def _once_for_each_source(compile_anew):
    compiled = {}

    def compile_once(environment, *template):
        if template not in compiled:
            compiled[template] = compile_anew(environment, *template)
        return compiled[template]

    return compile_once
