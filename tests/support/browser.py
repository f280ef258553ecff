"""Steps that a person takes in a real Chromium. The fixtures are in `tests/dashboard/conftest.py`."""

from tests.support.api import OWNER_TOKEN


async def press(page, label, within="body"):
    await page.locator(within).get_by_role("button", name=label, exact=True).click()
    await page.locator("form[aria-busy]").wait_for(state="detached")  # the form asks the server before it is sent
    await page.wait_for_load_state()


async def go(page, section):
    await page.get_by_role("navigation").get_by_role("link", name=section).click()


async def send(page, text):
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


async def sign_in(page, address):
    await page.goto(address)
    await page.get_by_label("Owner's token").fill(OWNER_TOKEN)
    await press(page, "Sign in")


async def enter(page, link):
    await page.goto(link)
    await press(page, "Open the dashboard")
