import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from monitor.config.console import ConsoleSettings
from monitor.web.app import create_app
from monitor.web.server import serving
from tests.operations.plant import filled_store, plant, sections
from tests.servers.missing import missing

__all__ = ["filled_store", "plant", "sections"]
_PATIENCE_MS, _REFRESH_MS = 60_000, 10_000
# The clock also runs by itself, so on a slow machine an earlier refresh may still be under way.
_AWAIT_REFRESH = """() => {
  const real = fetch;
  refreshed = false;
  fetch = (...request) => {
    fetch = real;
    addEventListener("refreshed", () => (refreshed = true), { once: true });
    return real(...request);
  };
}"""


@pytest.fixture
def url(plant):
    with serving(create_app(plant.store.site, plant.store), ConsoleSettings(port=0)) as address:
        yield address


@pytest.fixture
def web(url):
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        missing("chromium is missing; install it with apt install chromium")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab in which no script may fail, break the content security policy or reach beyond this machine."""
    faults = []
    with browser.new_context(timezone_id="America/New_York") as context:
        context.set_default_timeout(_PATIENCE_MS)
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        local = ("http://127.0.0.1:", "file:", "data:", "blob:")
        tab.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield tab
    assert not faults


@pytest.fixture
def refresh(page):
    """Runs the page's clock on until it has asked the daemon again, and dealt with the answer."""

    def run_on():
        page.evaluate(_AWAIT_REFRESH)
        page.clock.fast_forward(_REFRESH_MS)
        for _ in range(_PATIENCE_MS // 20):
            if page.evaluate("window.refreshed"):
                return
            page.wait_for_timeout(20)
        raise AssertionError("the page does not refresh itself")

    page.clock.install()
    return run_on
