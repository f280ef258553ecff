import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.memory.documents.chunking import PASSAGE_BYTES, cut_passages
from bot.memory.documents.extraction import extract
from bot.memory.documents.limits import LARGEST_UNPACKED, LONGEST_TEXT
from bot.memory.documents.worker_client import read_document
from locales import Catalog, Refusal
from repositories.search.language import ENGLISH
from tests.documents.files import docx, paragraph, pdf, zipped
from tests.support.seeded import seeded

PORTUGUESE = "A reunião é às três.\nO café custa 2 €."
OLD_OFFICE = b"\xd0\xcf\x11\xe0" + bytes(100)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_needs_no_guess(encoding):
    extracted = extract(PORTUGUESE.replace("\n", "\r\n").encode(encoding))

    assert (extracted.pages, extracted.guessed_encoding) == ([PORTUGUESE], None)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PORTUGUESE, "cp1252"),
        ("Ключ лежит под ковриком, а пароль на холодильнике.", "cp1251"),
        ("鍵は玄関のマットの下にあります。パスワードは冷蔵庫に貼ってあります。", "cp932"),
    ],
)
def test_a_windows_code_page_is_guessed(text, encoding):
    extracted = extract(text.encode(encoding))

    assert (extracted.pages, extracted.guessed_encoding) == ([text], encoding)


def test_text_about_pdfs_is_text():
    assert extract(b"Every PDF begins with %PDF-1.7 or so.").pages == ["Every PDF begins with %PDF-1.7 or so."]


def test_a_pdf_that_opens_without_a_password_is_read():
    assert extract(pdf("One", "Two", password="")).pages == ["One", "Two"]


def test_a_docx_is_read_as_word_shows_it():
    heading = '<p><pPr><pStyle val="Heading1"/><tabs><tab/></tabs></pPr><r><t>Fe</t></r><r><t>es</t></r></p>'
    changed = "<p><r><t>Due in </t></r><del><r><delText>May</delText></r></del><ins><r><t>June</t></r></ins></p>"
    rows = [("Adult", "40"), ("", "15")]
    table = "".join(f"<tr><tc>{paragraph(who)}</tc><tc>{paragraph(fee)}</tc></tr>" for who, fee in rows)

    [text] = extract(docx(f"{heading}{changed}<tbl>{table}</tbl>", footnotes=paragraph("In euros."))).pages

    assert text == "# Fees\n\nDue in June\n\n| Adult | 40 |\n| --- | --- |\n|  | 15 |\n\nIn euros."


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: b" \r\n", "no text"),
        (lambda: pdf("", ""), "probably a scan"),
        (lambda: pdf("Secret", password="sesame"), "password"),
        (lambda: OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "password"),
        (lambda: OLD_OFFICE, "Save it as DOCX"),
        (lambda: b"{\\rtf1 hello}", "Save it as DOCX"),
        (lambda: b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "PDF, DOCX and XLSX"),
        (lambda: zipped({"ppt/presentation.xml": "<presentation/>"}), "PDF, DOCX and XLSX"),
        (lambda: docx(" " * LARGEST_UNPACKED), "unpacks to more than 50 MB"),
        (lambda: b"x" * (LONGEST_TEXT + 1), "more than 1,000,000 characters"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_reason(make, expected):
    with pytest.raises(Refusal) as refused:
        extract(make())

    assert expected in refused.value.explain(Catalog().default)


@pytest.mark.parametrize("data", [pdf("Hello")[:200], docx(paragraph("Hello"))[:-30], docx("<p>")], ids=len)
async def test_a_damaged_file_is_called_damaged(data):
    with pytest.raises(Refusal, match="broken"):
        await read_document(data, ENGLISH)


async def test_reading_has_a_deadline():
    with pytest.raises(Refusal, match="too_slow"):
        await read_document(b"hello", ENGLISH, seconds=0)


def test_passages_end_at_natural_breaks_and_keep_their_heading():
    rules, code = "Tie up at the north quay. " * 50, "```sh\n# not a heading\nls\n```"

    *mooring, tools = cut_passages(f"# Handbook\n\n## Mooring\n\n{rules}\n\n## Tools\n\n{code}")

    assert len(mooring) == 2
    assert all(each.endswith("north quay.") and "## Mooring" in each for each in mooring)
    assert tools == f"## Tools\n\n{code}"


@seeded(50)
@given(
    st.lists(
        st.sampled_from(["word ", "end. ", "\n", "\n\n", "\n# Title\n", "日本語。", "🎉", "x" * 300]), max_size=400
    )
)
def test_cutting_loses_nothing_and_keeps_passages_small(pieces):
    passages = cut_passages(text := "".join(pieces))

    kept = iter("".join(passages))
    assert all(character in kept for character in "".join(text.split()))
    assert all(0 < len(each) <= PASSAGE_BYTES + 100 for each in passages)
