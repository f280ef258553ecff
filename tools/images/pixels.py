"""Prepares a picture for a back end, and a back end's picture for a chat. It is slow, so call it in a thread."""

import contextlib
import io
import math
from collections.abc import Collection, Sequence

from PIL import Image, ImageOps

from locales import Refusal
from tools.images.backend import ImageSize, SourceImage
from tools.media.client import media_error

READ_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
MOST_PIXELS = 50_000_000
LARGEST_FILE = 5_000_000  # WhatsApp's limit, which is the lowest
LONGEST_SIDE_SEEN = 1280  # a screenshot stays legible
GRID = 16  # diffusion models want sides that are a multiple of it
GROWTH = 0.25  # of the picture, on each side that is extended
OPAQUE, CLEAR = (0, 0, 0, 255), (0, 0, 0, 0)


def whole(data: bytes, like: ImageSize) -> SourceImage:
    return _source_image(_open_upright(data), None, like)


def with_hole(data: bytes, like: ImageSize, percentages: Sequence[float]) -> SourceImage:
    """Prepare a picture for inpainting. `percentages` are the hole's left, top, right and bottom."""
    picture = _open_upright(data)
    left, top, right, bottom = (round(at * side / 100) for at, side in zip(percentages, picture.size * 2, strict=True))
    if left >= right or top >= bottom:
        raise Refusal("media.image.empty_box")
    mask = Image.new("RGBA", picture.size, OPAQUE)
    mask.paste(CLEAR, (left, top, right, bottom))
    return _source_image(picture, mask, like)


def with_margins(data: bytes, like: ImageSize, sides: Collection[str]) -> SourceImage:
    picture = _open_upright(data)
    left, top, right, bottom = (
        round(length * GROWTH) if side in sides else 0
        for side, length in zip(("left", "top", "right", "bottom"), picture.size * 2, strict=True)
    )
    margins = (left, top, right, bottom)
    mask = ImageOps.expand(Image.new("RGBA", picture.size, OPAQUE), margins, CLEAR)
    return _source_image(ImageOps.expand(picture, margins, "grey"), mask, like)


def resized(data: bytes, size: ImageSize) -> bytes:
    return _encode(_open_upright(data).resize(size), "PNG")


def fit_for_a_chat(data: bytes) -> tuple[bytes, str]:
    """Return a file that every platform shows, and its format: png or jpeg."""
    if not (picture := _decode(data)):
        raise media_error("garbled", "the answer is not a picture")
    # ComfyUI writes the whole graph into its files, with any path or key that a node holds.
    if picture.format in ("PNG", "JPEG") and len(data) <= LARGEST_FILE and "prompt" not in picture.info:
        return data, picture.format.lower()
    flat = _flattened(picture)
    while len(data := _encode(flat, "JPEG", quality=92)) > LARGEST_FILE:
        flat = flat.reduce(2)
    return data, "jpeg"


def fit_for_a_model(data: bytes) -> bytes | None:
    """Re-encode a picture as a small, upright JPEG that every provider takes. None if it does not decode."""
    if not (picture := _decode(data)):
        return None
    if picture.mode.startswith("I"):  # 16 bits of grey, which conversion would clip to white
        picture = picture.point(lambda level: level / 256).convert("L")
    if picture.mode in ("1", "P"):  # these would be scaled without smoothing
        picture = picture.convert("RGBA")
    picture.thumbnail((LONGEST_SIDE_SEEN, LONGEST_SIDE_SEEN))
    with contextlib.suppress(Exception):  # damaged EXIF data may raise anything
        picture = ImageOps.exif_transpose(picture)
    return _encode(_flattened(picture), "JPEG", quality=85)


def _open_upright(data: bytes) -> Image.Image:
    if not (picture := _decode(data)):
        raise Refusal("media.image.unreadable")
    return _flattened(ImageOps.exif_transpose(picture))


def _decode(data: bytes) -> Image.Image | None:
    try:
        picture = Image.open(io.BytesIO(data), formats=READ_FORMATS)
        if picture.width * picture.height > MOST_PIXELS:
            return None
        picture.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return picture


def _flattened(picture: Image.Image) -> Image.Image:
    """Put a picture on white, and drop its metadata, such as where a photo was taken."""
    flat, layer = Image.new("RGB", picture.size, "white"), picture.convert("RGBA")
    flat.paste(layer, mask=layer)
    return flat


def _source_image(picture: Image.Image, mask: Image.Image | None, like: ImageSize) -> SourceImage:
    """Scale a picture and its mask to the number of pixels that the back end works best with."""
    scale = math.sqrt(like.width * like.height / (picture.width * picture.height))
    scale = min(scale, 2 * max(like) / max(picture.size))
    size = ImageSize(*(max(round(side * scale / GRID), 1) * GRID for side in picture.size))
    hole = _encode(mask.resize(size, Image.Resampling.NEAREST), "PNG") if mask else None
    return SourceImage(size, _encode(picture.resize(size), "PNG"), hole)


def _encode(picture: Image.Image, kind: str, **options: int) -> bytes:
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()
