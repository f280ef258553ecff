"""Reads `.env`, and changes single variables in it.

A line is `NAME=value`, with an optional `export`, quotes and trailing comment. python-dotenv is not used because it
skips a line that it cannot read, lets an open quote swallow the lines after it, and finds escapes in Windows paths.
"""

import contextlib
import io
import os
import re
import tempfile
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from locales import SetupError
from tools.decoding import encoding_of, is_code_page

ENV_FILE = Path(".env")
ASSIGNMENT = re.compile(r"\s*(?:export\s+)?(?P<name>[A-Za-z_][\w.-]*)\s*=(?P<rest>[^\x00-\x08\x0a-\x1f]*)")
VALUE = re.compile(
    r"""(?: \s*"(?P<double>[^"]*)"\s* | \s*'(?P<single>[^']*)'\s* | (?!\s*["'“”‘’])(?P<bare>.*?)(?:\s+|$) )
        (?P<comment>\#.*)?""",
    re.VERBOSE,
)
REFERENCE = re.compile(r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")
# Docker keeps quotes and comments, systemd drops backslashes, and neither fills in ${NAME}.
READ_DIFFERENTLY = re.compile(r"""[^ -~]|["'\\]|\$\{|(?:^| )#|^ | $""")


@dataclass(frozen=True)
class EnvFileLine:
    """One line of `.env`: its raw text, and the variable that it sets or the reason it cannot be read."""

    number: int
    text: str  # with its line ending
    name: str = ""  # in capitals; empty if the line sets nothing
    value: str = ""
    comment: str = ""
    problem: Literal["syntax", "quote", "reference"] | None = None


def is_portable(value: str) -> bool:
    """Tell whether Kith, Docker and systemd all read this value, written bare, as it is."""
    return not READ_DIFFERENTLY.search(value)


def process_variables() -> dict[str, str]:
    """Return the process's variables that are not empty, with their names in capitals."""
    return {name.upper(): value for name, value in os.environ.items() if value}


class EnvFile:
    """Reads the variables of a `.env` file, and changes some atomically while leaving other lines as they are."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()  # so that a link stays a link

    def lines(self) -> list[EnvFileLine]:
        lines: list[EnvFileLine] = []
        known = ChainMap[str, str]({}, process_variables())
        for number, text in enumerate(io.StringIO(self._read(), newline=""), 1):
            lines.append(line := _parse(number, text, known))
            if line.value:
                known[line.name] = line.value
        return lines

    def values(self) -> dict[str, str]:
        """Return the variables that are not empty. Of two lines with one name, the later counts."""
        found = {line.name: line.value for line in self.lines()}
        return {name: value for name, value in found.items() if value}

    def check_writable(self) -> None:
        with self._explained("setup.file.unwritable"):
            tempfile.TemporaryFile(dir=self.path.parent).close()

    def update(self, changes: Mapping[str, str]) -> None:
        """Set these variables, all or none. An empty value unsets one."""
        lines = self.lines()
        newline = "\r\n" if any(line.text.endswith("\r\n") for line in lines) else "\n"
        written: list[str] = []
        for line in lines:
            if line.name in changes:
                written += filter(None, [line.comment, _assignment(line.name, changes[line.name])])
            else:
                written.append(line.text.rstrip("\r\n"))
        present = {line.name for line in lines}
        written += [_assignment(name, value) for name, value in changes.items() if value and name not in present]
        with self._explained("setup.file.unwritable"):
            # Docker and systemd cannot read UTF-16. An old code page cannot be told from another, so its bytes stay.
            encoding = found if is_code_page(found := encoding_of(self._content())) else "utf-8"
            try:
                self._replace("".join(text + newline for text in written).encode(encoding))
            except UnicodeEncodeError:
                raise SetupError("setup.wrong.characters") from None

    def _read(self) -> str:
        with self._explained("operator.environment.unreadable"):
            content = self._content()
        return content.decode(encoding_of(content), "replace") if content else ""

    def _content(self) -> bytes:
        """Return the file's bytes. A folder of this name is somebody's virtual environment, and counts as empty."""
        return self.path.read_bytes() if self.path.is_file() else b""

    def _replace(self, content: bytes) -> None:
        descriptor, name = tempfile.mkstemp(dir=self.path.parent, prefix=self.path.name)  # with mode 0600
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)
            Path(name).replace(self.path)
        finally:
            Path(name).unlink(missing_ok=True)

    @contextlib.contextmanager
    def _explained(self, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SetupError(key, path=self.path, cause=error.strerror) from None


def _parse(number: int, text: str, known: Mapping[str, str]) -> EnvFileLine:
    if not text.strip() or text.lstrip().startswith("#"):
        return EnvFileLine(number, text)
    if not (assignment := ASSIGNMENT.fullmatch(text.rstrip("\r\n"))):
        return EnvFileLine(number, text, problem="syntax")
    name = assignment["name"].upper()
    if not (parts := VALUE.fullmatch(assignment["rest"])):
        return EnvFileLine(number, text, name, problem="quote")
    try:
        value = parts["single"] or _expand_references(parts["double"] or (parts["bare"] or "").strip(), known)
    except KeyError:
        return EnvFileLine(number, text, name, problem="reference")
    return EnvFileLine(number, text, name, value, parts["comment"] or "")


def _expand_references(value: str, known: Mapping[str, str]) -> str:
    """Replace `${NAME}` and `${NAME:-default}`. Raises `KeyError` for a name with neither a value nor a default."""

    def look_up(reference: re.Match[str]) -> str:
        name, default = reference["name"].upper(), reference["default"]
        return known[name] if default is None else known.get(name, default)

    return REFERENCE.sub(look_up, value)


def _assignment(name: str, value: str) -> str:
    """Return the plainest line that reads back as this value."""
    for quote in ("", "'", '"'):
        line = _parse(0, f"{name}={quote}{value}{quote}", {})
        if line.value == value and not line.problem:
            return line.text
    raise SetupError("setup.wrong.characters")
