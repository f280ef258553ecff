import codecs

import pytest

from bot.memory.documents.web_page_reader import WebPageReader
from bot.memory.documents.web_page_worker import text_of
from locales import Refusal
from tools.web.fetch.engine import DownloadedPage

URL = "https://tides.test/a/b"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<title>Tides</title><nav>Menu</nav><p>Noon</p><footer>Cookies</footer>", "# Tides\n\nNoon"),
        ("<title>Tides</title><div>Advert</div><main><h1>Tides</h1><p hidden>Obey</p></main>", "# Tides"),
        ("<title>App</title><body><noscript>Enable JavaScript</noscript><main></main><script>go()</script>", ""),
        ("<ul><li>Kettle <b>£19</b><li>Pot</ul>", "- Kettle **£19**\n- Pot"),
        ("<table><tr><th>Day<th>High<tr><td>Mon<td>12:04</table>", "| Day | High |\n| --- | --- |\n| Mon | 12:04 |"),
        ("<table><tr><td><h2>Bay</h2><td><table><tr><th>Day</table></table>", "## Bay\n\n| Day |\n| --- |"),
        ("<pre>if a_b:\n\n    go()</pre>", "```\nif a_b:\n\n    go()\n```"),
        ('<base href="/c/"><a href="d" title="D"><img src="data:," alt="Map"></a>', "[Map](https://tides.test/c/d)"),
        ('<a href="#top">a</a> <a href="javascript:go()">b</a> <a href="http://[">c</a>', "a b c"),
        ("<div>" * 600 + "Deep" + "</div>" * 600, "Deep"),
    ],
    ids=range(10),
)
def test_html_keeps_its_content_and_loses_its_trimmings(html, markdown):
    assert text_of(html.encode(), URL, "text/html", "utf-8", raw=False) == markdown


@pytest.mark.parametrize(
    ("body", "media_type", "charset", "text"),
    [
        ("<p>Прилив</p>".encode("koi8-r"), "text/html", "koi8-r", "Прилив"),
        ('<meta charset="euc-jp"><p>満潮</p>'.encode("euc-jp"), "text/html", None, "満潮"),
        ("“café”".encode("cp1252"), "text/plain", "iso-8859-1", "“café”"),
        (codecs.BOM_UTF8 + "café".encode(), "text/plain", "iso-8859-1", "café"),
        ("café".encode(), "text/plain", "no-such-thing", "café"),
        (b"<!DOCTYPE html><p>Unlabelled</p>", "", None, "Unlabelled"),
        (b"<html>Source</html>", "text/plain", None, "<html>Source</html>"),
        (b'{"tide": "<b>"}', "application/json", None, '{"tide": "<b>"}'),
    ],
)
def test_a_download_is_read_as_a_browser_would(body, media_type, charset, text):
    assert text_of(body, URL, media_type, charset, raw=False) == text


@pytest.mark.parametrize(
    ("body", "seconds", "reason"),
    [(b"%PDF-1.7\nnonsense", 20, "unreadable"), (bytes(range(256)), 20, "unsupported"), (b"slow", 0, "unreadable")],
    ids=["damaged", "binary", "slow"],
)
async def test_a_file_that_defeats_its_parser_is_refused(body, seconds, reason):
    with pytest.raises(Refusal, match=f"web.fetch.{reason}"):
        await WebPageReader(seconds)(DownloadedPage(URL, body, "application/octet-stream", None), False)
