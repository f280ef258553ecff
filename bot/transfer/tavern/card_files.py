"""Takes a card and its picture out of what holds them: a PNG, a CHARX or plain JSON."""

import base64
import contextlib
import io
import re
import zipfile
from typing import NamedTuple

from bot.memory.personas.avatars import LARGEST_PICTURE
from bot.memory.personas.cards import data_of
from bot.transfer.archive.safe_zip import SafeZipReader
from bot.transfer.tavern import png
from bot.transfer.tavern.json_files import JsonDocument, parse
from locales import Refusal

CARD_KEYWORDS = ("ccv3", "tomoripreset", "chara")  # the first that a PNG has counts
BLANK_PICTURE = "kith-blank"  # marks the picture of a persona that has none
CARD_FILE = "card.json"
CHARX = re.compile(rb"PK\x03\x04.{26}(?:[^\x00-\x1f/]*/)?(?:card\.json|assets/|x_meta/|module\.risum)", re.DOTALL)
OTHER_PICTURE = re.compile(rb"\xff\xd8\xff|RIFF....WEBP|GIF8", re.DOTALL)
EMBEDDED = re.compile(r"embedd?ed://|__asset:")  # the specification spells it with one d


class CardFileContents(NamedTuple):
    """What a card's file holds: the card's JSON, its picture, and the number of other assets."""

    card: JsonDocument
    picture: bytes | None
    picture_url: str = ""
    other_assets: int = 0


def is_image_or_charx(head: bytes) -> bool:
    is_charx = head.startswith(b"PK") and CHARX.search(head)
    return bool(head.startswith(png.MAGIC) or is_charx or OTHER_PICTURE.match(head))


def read_card_file(data: bytes, largest_unpacked: int | None) -> CardFileContents:
    if data.startswith(png.MAGIC):
        texts = png.read_texts(data, (*CARD_KEYWORDS, BLANK_PICTURE))
        if not (text := next(filter(None, map(texts.get, CARD_KEYWORDS)), None)):
            raise Refusal("tavern.no_card")
        found = _with_icon(parse(text if text.lstrip().startswith(b"{") else _decode(text)), None)
        return found if BLANK_PICTURE in texts else found._replace(picture=data)
    if OTHER_PICTURE.match(data) and not zipfile.is_zipfile(io.BytesIO(data)):  # RisuAI puts a JPEG before its zip
        raise Refusal("tavern.no_card")
    if data.startswith(b"PK") or OTHER_PICTURE.match(data):
        archive = SafeZipReader(io.BytesIO(data), largest_unpacked, CARD_FILE)
        return _with_icon(parse(archive.read(CARD_FILE, png.LONGEST_TEXT)), archive)
    return _with_icon(parse(data), None)


def _with_icon(card: JsonDocument, archive: SafeZipReader | None) -> CardFileContents:
    listed = data_of(card).get("assets")
    assets = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    icons = sorted((each for each in assets if each.get("type") == "icon"), key=lambda each: each.get("name") != "main")
    uri, picture = str(icons[0].get("uri")) if icons else "", None
    if archive and (path := EMBEDDED.sub("", uri, count=1)) in archive:
        picture = archive.read(path, LARGEST_PICTURE)
    elif uri.startswith("data:"):
        with contextlib.suppress(Refusal):
            picture = _decode(uri.partition(",")[2].encode())
    return CardFileContents(card, picture, uri if uri.startswith("https://") else "", len(assets) - bool(icons))


def _decode(text: bytes) -> bytes:
    try:
        return base64.urlsafe_b64decode(text + b"==")
    except ValueError:
        raise Refusal("tavern.png.damaged") from None
