"""Looks up the formatting of a paragraph or a run, which may be its own or come from a style."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring

OFF = ("0", "false", "off")


def parse(xml: bytes) -> Element:
    """Parse XML and drop its namespaces, since Word has two for the same elements."""
    root = fromstring(xml)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    return root


def value(element: Element, path: str, default: str = "") -> str:
    return default if (found := element.find(path)) is None else found.get("val", "true")


def is_on(written: str) -> bool:
    return bool(written) and written not in OFF


class DocxStyles:
    """The styles of a Word document, each of which may be based on another."""

    def __init__(self, part: Element) -> None:
        self._by_id = {style.get("styleId", ""): style for style in part.iterfind("style")}

    def chain(self, style_id: str) -> Iterator[Element]:
        """The style, and then those that it is based on."""
        seen = set()
        while style_id in self._by_id and style_id not in seen:
            seen.add(style_id)
            yield (style := self._by_id[style_id])
            style_id = value(style, "basedOn")

    def setting(self, path: str, element: Element, *style_ids: str) -> str:
        """The element's own value, or else that of the first of these styles to have one."""
        sources = (element, *(style for style_id in style_ids for style in self.chain(style_id)))
        return next(filter(None, (value(source, path) for source in sources)), "")
