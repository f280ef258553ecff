"""Turns a picture into an avatar. It is slow, so call it in a thread."""

import io

from locales import Refusal

LARGEST_PICTURE = 20 << 20
MOST_PIXELS = 50_000_000
LONGEST_SIDE = 1024
FORMATS = ("PNG", "JPEG", "WEBP", "GIF")


def to_png(data: bytes, longest_side: int = LONGEST_SIDE) -> bytes:
    """Shrink a picture and drop its metadata, such as where it was taken. Raises `Refusal` for what is no picture."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as opened:
            if len(data) > LARGEST_PICTURE or opened.width * opened.height > MOST_PIXELS:
                raise ValueError("too large")
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise Refusal("personas.bad_picture", most=LARGEST_PICTURE >> 20) from None
    picture.thumbnail((longest_side, longest_side))
    picture.info.clear()
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
