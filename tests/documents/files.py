"""Small PDF and DOCX files."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def pdf(*pages, password=None):
    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    font = dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer, output = PdfWriter(), io.BytesIO()
    for text in pages:
        page, content = writer.add_blank_page(600, 800), StreamObject()
        content.set_data(f"BT /F 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
    if password is not None:
        writer.encrypt(password, "the owner's", algorithm="AES-128")
    writer.write(output)
    return output.getvalue()


def zipped(entries):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return output.getvalue()


def docx(body, **other_parts):
    parts = {"document": f"<body>{body}</body>", **other_parts}
    return zipped({f"word/{name}.xml": f'<{name} xmlns="{WORD}">{xml}</{name}>' for name, xml in parts.items()})


def paragraph(text):
    return f"<p><r><t>{text}</t></r></p>"
