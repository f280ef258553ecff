"""Walks a JSON file of any size, one value at a time.

The standard decoder does the parsing, on a window that slides over the file. Unlike the streaming libraries, it says
on which line a fault is, and gives up early on endless nesting.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from locales import Refusal
from tools.decoding import UTF8, encoding_of_file, is_code_page

CHUNK_BYTES = 1 << 20
LOOKAHEAD = 1 << 16  # characters; few values are longer, so few are parsed twice
LARGEST_VALUE = 1 << 24
BLANK = re.compile(r"[ \t\r\n]*")
ESCAPE = re.compile(r"\\(?:x([01][0-9A-Fa-f])|.)")


def json_encoding(file: IO[bytes]) -> str:
    """Find a JSON file's encoding, and rewind it.

    JSON is Unicode, so what looks like a code page is read as UTF-8, and its first bad byte is reported.
    """
    return UTF8 if is_code_page(encoding := encoding_of_file(file)) else encoding


class JsonStream:
    """Parses a JSON file piece by piece. A syntax error becomes a `Refusal` with its line and column."""

    def __init__(self, file: IO[bytes], *, has_hex_escapes: bool = False) -> None:
        r"""With `has_hex_escapes`, a control character may be written like `\x1B`, which JSON does not allow."""
        self._has_hex_escapes = has_hex_escapes
        self._text = codecs.getincrementaldecoder(json_encoding(file))()
        self._file, self._json = file, json.JSONDecoder()
        self._window, self._at, self._is_exhausted = "", 0, False
        self._lines_behind = self._columns_behind = 0

    def keys(self) -> Iterator[str]:
        """Yield the keys of the next object. After each, take its value with `value`, `items` or `skip`."""
        for _ in self._entries("{", "}"):
            if self._peek() != '"':
                raise self._fault(self._at)
            key = self.value()
            self._take(":")
            yield key

    def items(self) -> Iterator[Any]:
        """Yield the items of the next array."""
        return (self.value() for _ in self._entries("[", "]"))

    def positions(self) -> Iterator[int]:
        """Yield the positions of the next array. After each, take its item with `value`, `keys`, `items` or `skip`."""
        return (position for position, _ in enumerate(self._entries("[", "]")))

    @property
    def is_at_array(self) -> bool:
        return self._peek() == "["

    def value(self) -> Any:
        self._peek()
        while True:
            try:
                value, self._at = self._json.raw_decode(self._window, self._at)
            except json.JSONDecodeError as error:
                if self._has_hex_escapes and self._mend_escapes(error.pos):
                    continue
                if self._is_exhausted or len(self._window) - self._at > LARGEST_VALUE:
                    is_in_string = error.msg.startswith("Unterminated")
                    raise self._fault(len(self._window) if is_in_string else error.pos) from None
                self._slide()
            except (RecursionError, ValueError):  # the latter is a number of thousands of digits
                raise Refusal("transfer.json.too_large", **self._place(self._at)) from None
            else:
                return value

    def skip(self) -> None:
        if self.is_at_array:
            for _ in self.items():
                pass
        else:
            self.value()

    def finish(self) -> None:
        if self._peek():
            raise Refusal("transfer.json.trailing", **self._place(self._at))

    def _mend_escapes(self, fault: int) -> bool:
        """If the fault is such an escape, rewrite all of them that the window has left."""
        if not (escape := ESCAPE.match(self._window, fault)) or not escape[1]:
            return False
        rest = ESCAPE.sub(lambda each: rf"\u00{each[1]}" if each[1] else each[0], self._window[fault:])
        self._window = self._window[:fault] + rest
        return True

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self._peek() != closing:
            yield
            while self._peek() == ",":
                self._at += 1
                yield
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._fault(self._at)
        self._at += 1

    def _peek(self) -> str:
        """Move to the next character that is not blank, and return it. Empty at the end of the file."""
        while True:
            if blank := BLANK.match(self._window, self._at):
                self._at = blank.end()
            if self._is_exhausted or len(self._window) - self._at >= LOOKAHEAD:
                return self._window[self._at : self._at + 1]
            self._slide()

    def _slide(self) -> None:
        chunk = self._file.read(CHUNK_BYTES)
        self._is_exhausted = not chunk
        try:
            more = self._text.decode(chunk, final=self._is_exhausted)
        except UnicodeDecodeError as error:
            self._window += error.object[: error.start].decode(error.encoding, "replace")
            cause = "truncated" if self._is_exhausted else "encoding"
            raise Refusal(f"transfer.json.{cause}", **self._place(len(self._window))) from None
        place = self._place(self._at)
        self._lines_behind, self._columns_behind = place["line"] - 1, place["column"] - 1
        self._window, self._at = self._window[self._at :] + more, 0

    def _fault(self, at: int) -> Refusal:
        if self._window.find("}", at) >= 0:
            return Refusal("transfer.json.malformed", **self._place(at))
        if self._is_exhausted:
            return Refusal("transfer.json.truncated", **self._place(len(self._window)))
        return Refusal("transfer.json.too_large", **self._place(self._at))

    def _place(self, at: int) -> dict[str, int]:
        breaks = self._window.count("\n", 0, at)
        column = at - self._window.rfind("\n", 0, at) + (0 if breaks else self._columns_behind)
        return {"line": self._lines_behind + breaks + 1, "column": column}
