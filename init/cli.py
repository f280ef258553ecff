"""Parses the `kith` command line, runs the subcommand, and turns its errors into one plain message."""

import contextlib
import getpass
import importlib
import io
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from pathlib import Path

from init import interpreter
from locales import Catalog, Refusal, SetupError, Texts
from locales.tags import tags_in_environment
from repositories.db.database import StorageError

DEFAULT_GROUP = "home"
INTERRUPTED = 130
CONNECTING = ("run", "playground", "doctor")  # the subcommands that use the secrets of plugins' platforms


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(argv)
    except KeyboardInterrupt:  # also during the imports, which are most of a start
        return INTERRUPTED


def _run(argv: Sequence[str] | None) -> int:
    interpreter.tune()
    from init.environment import export_for_libraries, load_environment
    from init.logs import configure_logging, explain_storage_error, redact

    catalog = Catalog(tags_in_environment(os.environ))
    parser, secrets = build_parser(catalog.operator), list[str]()
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # a pipe on Windows would use the old code page
    try:
        export_for_libraries()
        if arguments.subcommand == "setup":  # it has to start even if the settings are wrong
            from init.subcommands import setup

            return interpreter.run(setup.main(catalog))
        environment = load_environment()
        secrets = environment.secrets
        if not arguments.subcommand:
            arguments = parser.parse_args(["run" if environment.has_a_platform else "chat"])
        if arguments.subcommand in CONNECTING:
            secrets += environment.registry.secrets
        configure_logging(
            environment, catalog.operator, "info" if arguments.subcommand == "run" else "warning", secrets
        )
        subcommand = importlib.import_module(f"init.subcommands.{arguments.subcommand}")
        return int(interpreter.run(subcommand.main(arguments, environment, catalog)))
    except (SetupError, Refusal) as error:
        print(redact(error.explain(catalog.operator), secrets), file=sys.stderr)
    except StorageError as error:
        print(explain_storage_error(environment, catalog.operator, error), file=sys.stderr)
    except BrokenPipeError:  # the reader has left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1


def build_parser(texts: Texts) -> ArgumentParser:
    def name(typed: str) -> str:
        if not typed.strip():
            raise ArgumentTypeError(texts("cli.empty"))
        return typed.strip()

    parser = ArgumentParser(prog="kith", description=texts("cli.about"))
    subcommands = parser.add_subparsers(dest="subcommand")

    def subcommand(word: str) -> ArgumentParser:
        return subcommands.add_parser(word, help=texts(f"cli.{word}.about"), description=texts(f"cli.{word}.about"))

    subcommand("setup")
    subcommand("run")
    playground = subcommand("playground")
    playground.add_argument("--port", type=int, help=texts("cli.playground.port"))
    playground.add_argument("--no-browser", action="store_true", help=texts("cli.playground.no-browser"))
    chat = subcommand("chat")
    chat.add_argument("--group", type=name, default=DEFAULT_GROUP, metavar="G", help=texts("cli.chat.group"))
    chat.add_argument(
        "--as", type=name, dest="speaker", default=_login_name(), metavar="NAME", help=texts("cli.chat.as")
    )
    recall = subcommand("recall")
    recall.add_argument("query", metavar="QUERY", help=texts("cli.recall.query"))
    recall.add_argument("--group", type=name, required=True, metavar="G", help=texts("cli.recall.group"))
    recall.add_argument("--limit", type=int, default=10, metavar="K", help=texts("cli.recall.limit"))
    recall.add_argument("--json", action="store_true", help=texts("cli.recall.json"))
    repairs = ("scene", "fallback", "recaps")
    subcommand("doctor").add_argument("--repair", choices=repairs, help=texts("cli.doctor.repair"))
    groups = subcommand("groups")
    action = groups.add_mutually_exclusive_group()
    action.add_argument("--unmapped", action="store_true", help=texts("cli.groups.unmapped"))
    for option, metavar in (("map", "CHAT"), ("unmap", "CHAT"), ("purge", "G")):
        action.add_argument(f"--{option}", type=name, metavar=metavar, help=texts(f"cli.groups.{option}"))
    groups.add_argument("--group", type=name, metavar="G", help=texts("cli.groups.group"))
    for flag in ("yes", "json"):
        groups.add_argument(f"--{flag}", action="store_true", help=texts(f"cli.groups.{flag}"))
    tokens = subcommand("tokens")
    tokens.add_argument("--group", type=name, required=True, metavar="G", help=texts("cli.tokens.group"))
    action = tokens.add_mutually_exclusive_group()
    for option, metavar in (("create", "NAME"), ("revoke", "ID")):
        action.add_argument(f"--{option}", type=name, metavar=metavar, help=texts(f"cli.tokens.{option}"))
    for flag in ("read-only", "json"):
        tokens.add_argument(f"--{flag}", action="store_true", help=texts(f"cli.tokens.{flag}"))
    mcp = subcommand("mcp")
    mcp.add_argument("--group", type=name, metavar="G", help=texts("cli.mcp.group"))
    mcp.add_argument("--restricted", action="store_true", help=texts("cli.mcp.restricted"))
    actions = subcommand("whatsapp").add_subparsers(dest="action", required=True)
    pair = actions.add_parser("pair", help=texts("cli.whatsapp.pair"), description=texts("cli.whatsapp.pair"))
    pair.add_argument("--phone", metavar="NUMBER", help=texts("cli.whatsapp.phone"))
    importing = subcommand("import")
    importing.add_argument("files", type=Path, nargs="+", metavar="FILE", help=texts("cli.import.file"))
    importing.add_argument("--group", type=name, required=True, metavar="G", help=texts("cli.import.group"))
    for flag in ("restricted", "dry-run", "json"):
        importing.add_argument(f"--{flag}", action="store_true", help=texts(f"cli.import.{flag}"))
    names = subcommand("names")
    names.add_argument("--group", type=name, required=True, metavar="G", help=texts("cli.names.group"))
    names.add_argument("--tie", type=name, nargs=2, metavar=("NAME", "MEMBER"), help=texts("cli.names.tie"))
    names.add_argument("--yes", action="store_true", help=texts("cli.names.yes"))
    subcommand("migrate").add_argument("--to", required=True, metavar="URL", help=texts("cli.migrate.to"))
    subcommand("backup").add_argument("file", type=Path, nargs="?", metavar="FILE", help=texts("cli.backup.file"))
    restore = subcommand("restore")
    restore.add_argument("file", type=Path, metavar="FILE", help=texts("cli.restore.file"))
    restore.add_argument("--dry-run", action="store_true", help=texts("cli.restore.dry-run"))
    importing.add_argument("--replace", action="store_true", help=texts("transfer.cli.replace"))
    importing.add_argument("--map", action="append", default=[], metavar="OLD=NEW", help=texts("transfer.cli.map"))
    importing.add_argument("--name", default="", help=texts("transfer.cli.name"))
    importing.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help=texts("cli.import.date-order"))
    importing.add_argument("--member", type=name, metavar="ID", help=texts("tomoribot.cli"))
    exporting = subcommand("export")
    exporting.add_argument("file", type=Path, metavar="FILE", help=texts("cli.export.file"))
    exporting.add_argument("--group", type=name, required=True, metavar="G", help=texts("cli.export.group"))
    exporting.add_argument("--only", choices=("config", "memories"), help=texts("cli.export.only"))
    exporting.add_argument("--member", type=name, metavar="ID", help=texts("cli.export.member"))
    formats = ("kith", "sillytavern")
    exporting.add_argument("--format", choices=formats, default="kith", help=texts("sillytavern_chat.cli.format"))
    exporting.add_argument("--conversation", type=name, metavar="C", help=texts("sillytavern_chat.cli.conversation"))
    exporting.add_argument("--json", action="store_true", help=texts("cli.import.json"))
    return parser


def _login_name() -> str:
    with contextlib.suppress(KeyError, OSError):  # a container's user may have none
        return getpass.getuser()
    return "user"
