import http.client
import json
import shutil
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

from tests.support.transcripts import Claude, Codex
from touchlog.web import live
from touchlog.web.server import Viewer

_QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_QUIET += ["--disable-component-update", "--disable-sync"]
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Site:
    """A client of one viewer. It sends the token unless it is given headers."""

    def __init__(self, url):
        self.url = url
        self.origin, _, self.token = url.partition("/?token=")
        self.port = int(self.origin.rpartition(":")[2])

    def send(self, target, headers=None, method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        bearer = {"Authorization": f"Bearer {self.token}"}
        connection.request(method, target, headers=bearer if headers is None else headers)
        return connection

    def get(self, target, /, headers=None, method="GET", **query):
        target += f"?{urlencode(query)}" if query else ""
        with closing(self.send(target, headers, method)) as connection:
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def page(self, target, /, **query):
        answer = self.get(target, **query)
        assert answer.status == 200, answer.text
        return answer.text

    def json(self, target, /, **query):
        return json.loads(self.page(target, **query))


@pytest.fixture
def site_at():
    return Site


@contextmanager
def serving(port=0):
    viewer = Viewer(port)
    thread = threading.Thread(target=viewer.run)
    thread.start()
    try:
        yield viewer
    finally:
        viewer.stop()
        thread.join()


@pytest.fixture
def viewer(home, monkeypatch):
    """A viewer of the test's own, for streams of events, which must end before the scratch home does."""
    monkeypatch.setattr(live, "_TICK", 0.1)
    with serving() as viewer:
        yield viewer


@pytest.fixture(scope="module")
def shared_viewer():
    """It finds the store anew for each request, so it serves whichever home the running test has."""
    with serving() as viewer:
        yield viewer


@pytest.fixture
def site(shared_viewer):
    return Site(shared_viewer.url)


class Shop(NamedTuple):
    claude: Claude
    codex: Codex
    cart: str


@pytest.fixture
def shop(home):
    """Two sessions of a minute ago that both changed cart.py, which is on disk."""
    start, folder = datetime.now(UTC) - timedelta(minutes=1), home.path / "shop"
    claude = Claude(home, cwd=folder, start=start).prompt(
        "Add a **cart**<system-reminder>x</system-reminder>"
    )
    claude.write("cart.py", "items = []\ntotal = 0\n").write("/tmp/notes.txt").reply("The cart is in.").save()
    codex = Codex(home, cwd=folder, start=start + timedelta(seconds=20)).prompt("Count in cents")
    codex.edit("cart.py", "total = 0", "cents = 0").save()
    cart = home.write("shop/cart.py", "items = []\ncents = 0\nby_hand = True\n")
    home.scan()
    return Shop(claude, codex, str(cart))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """One window for a whole module, as opening one takes a second of CPU.

    It cannot last longer: while Playwright runs, no other test can start an event loop.
    """
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        folder = tmp_path_factory.mktemp("browser")
        with playwright.chromium.launch_persistent_context(
            folder / "profile",
            executable_path=chromium,
            args=[*_QUIET, _LOOPBACK_ONLY],
            env={"HOME": str(folder), "PATH": "/usr/bin:/bin"},
            permissions=["clipboard-read", "clipboard-write"],
            reduced_motion="reduce",
        ) as window:
            yield window


@pytest.fixture
def tab(browser, site):
    """A tab that has the cookie. The test fails if it logs an error, or so much as tries another site.

    `tab.expected` lists words of the errors that a test provokes.
    """
    faults = []
    browser.add_cookies([{"name": f"touchlog-{site.port}", "value": site.token, "url": site.origin}])
    with browser.new_page() as tab:
        tab.on("request", lambda sent: sent.url.startswith(f"{site.origin}/") or faults.append(sent.url))
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        tab.visit = lambda target: tab.goto(site.origin + target)
        tab.expected = []
        yield tab
    assert [fault for fault in faults if not any(words in fault for words in tab.expected)] == []
