"""A browser without scripts: it keeps cookies, reads pages, and submits the forms that they hold."""

import re
from dataclasses import dataclass
from functools import cached_property

import aiohttp
import lxml.html
from bs4 import BeautifulSoup
from yarl import URL

WHATSAPP_EXPORT = (
    b"23/03/2024, 18:02 - Ines: The ferry leaves from pier nine\n24/03/2024, 09:15 - Tom: I will bring the thermos\n"
)


@dataclass
class Page:
    status: int
    url: URL
    headers: dict
    body: bytes

    @cached_property
    def tree(self):
        """Ten times quicker than `soup`."""
        return lxml.html.fromstring(self.body.decode())

    @cached_property
    def soup(self):
        return BeautifulSoup(self.body, "lxml")

    @cached_property
    def text(self):
        return " ".join(" ".join(self.tree.itertext()).split())

    @property
    def notice(self):
        return self.soup.select_one("#notice").get_text().strip()

    @property
    def is_sign_in(self):
        return self.url.path == "/dashboard/sign-in"


@dataclass
class Tab:
    """A path that does not begin with a slash is within the tab's group."""

    http: aiohttp.ClientSession
    address: str
    group: str

    async def request(self, method, path, **options):
        path = path if path.startswith(("/", "http")) else f"/dashboard/groups/{self.group}/{path}"
        async with self.http.request(method, URL(self.address).join(URL(path)), **options) as response:
            return Page(response.status, response.url, dict(response.headers), await response.read())

    async def open(self, path, **query):
        return await self.request("GET", path, params=query)

    async def press(self, page, label, within="body", **entered):
        """A value of None unticks a box, and a pair is a file's name and content."""
        button = next(each for each in page.soup.select(f"{within} button") if each.get_text().strip() == label)
        form, data = button.find_parent("form"), aiohttp.FormData(quote_fields=False)
        for control in form.select("input[name], textarea[name], select[name]"):
            if control["name"] not in entered and (value := _value_of(control)) is not None:
                data.add_field(control["name"], value)
        for name, value in entered.items():
            if isinstance(value, tuple):
                data.add_field(name, value[1], filename=value[0])
            elif value is not None:
                data.add_field(name, value)
        if button.get("name"):
            data.add_field(button["name"], button["value"])
        return await self.request("POST", button.get("formaction") or form.get("action") or str(page.url), data=data)

    async def sign_in(self, token):
        return await self.press(await self.open("/dashboard/sign-in"), "Sign in", token=token)

    async def enter(self, link):
        return await self.press(await self.open(link), "Open the dashboard")

    async def csrf(self):
        return (await self.open("/dashboard")).tree.find(".//*[@name='csrf']").value

    async def say(self, speaker, text, **more):
        return await self.press(await self.open("playground"), "Send", someone_else=speaker, text=text, **more)


def link_in(text):
    return re.search(r"http\S+", text)[0]


def _value_of(control):
    if control.name == "textarea":
        return control.get_text().removeprefix("\n")
    if control.name == "select":
        chosen = control.select_one("option[selected]") or control.option
        return chosen.get("value", chosen.get_text())
    if control.get("type") in ("checkbox", "radio", "file"):
        return control.get("value", "on") if control.has_attr("checked") else None
    return control.get("value", "")
