"""Steps that a person takes in a real Chromium. The fixtures are in `tests/dashboard/conftest.py`."""

from tests.support.api import OWNER_TOKEN


async def press(page, label, within="body"):
    """Press a button, and wait for the page that it leads to, if any."""
    button = page.locator(within).get_by_role("button", name=label, exact=True)
    await button.evaluate("() => addEventListener('beforeunload', () => (document.body.dataset.leaving = ''))")
    await button.click()
    # A form is busy while it asks the server, but not for as long as a slow answer takes.
    await page.locator("body:not([data-leaving], :has(form[aria-busy]))").wait_for()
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
