"""One `dshv serve` process and one Chromium for all panel tests. Each test starts with an empty store and config."""

import os
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from dsh_vision.store import Store
from tests.browser import HEADLESS_CHROMIUM, launch_browser
from tests.conftest import CLEARED_PREFIXES, CLEARED_SUFFIXES, COMMAND
from tests.waiting import WAIT_TIMEOUT_SECONDS

expect.set_options(timeout=WAIT_TIMEOUT_SECONDS * 1000)


@pytest.fixture(scope="package")
def server(tmp_path_factory, shared_cache):
    home, project = tmp_path_factory.mktemp("server-home"), tmp_path_factory.mktemp("server-project")
    (project / ".git").mkdir()
    env = {
        name: value
        for name, value in os.environ.items()
        if not (name.upper().endswith(CLEARED_SUFFIXES) or name.startswith(CLEARED_PREFIXES))
    }
    env |= {"HOME": str(home), "XDG_CACHE_HOME": str(shared_cache), "DSHV_CONFIG": str(home / "config.toml")}
    command = [COMMAND, "serve", "--port", "0", "--project", project]
    with (home / "stderr.log").open("w+") as log:
        with subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            yield SimpleNamespace(url=process.stdout.readline().strip(), home=home, project=project)
            process.terminate()
        log.seek(0)
        assert "Traceback" not in log.read()


@pytest.fixture
def config_file(server):
    """Overrides the shared fixture, so that `configure_channels` configures the running server."""
    return server.home / "config.toml"


@pytest.fixture
def panel_url(server, config_file):
    config_file.unlink(missing_ok=True)
    Store(server.project).delete_all()
    return server.url


@pytest.fixture
def api(panel_url):
    base_url, _, token = panel_url.partition("/?token=")
    headers = {"authorization": f"Bearer {token}"}
    with httpx.Client(base_url=base_url, headers=headers, timeout=WAIT_TIMEOUT_SECONDS) as client:
        yield client


@pytest.fixture(scope="package")
def browser():
    with launch_browser(HEADLESS_CHROMIUM) as browser:
        yield browser


@pytest.fixture
def open_page(browser, panel_url):
    """Open the panel with Playwright context options, and check for script errors and requests to other origins."""

    @contextmanager
    def open_panel(**options):
        defaults = {"locale": "en-GB", "permissions": ["clipboard-read", "clipboard-write"]}
        errors, urls = [], []
        with browser.new_page(**defaults | options) as page:
            page.set_default_timeout(WAIT_TIMEOUT_SECONDS * 1000)
            page.on("pageerror", lambda error: errors.append(error))
            page.on("dialog", lambda dialog: errors.append(dialog))
            page.on("request", lambda request: urls.append(request.url))
            page.goto(panel_url)
            page.evaluate("navigator.clipboard?.writeText('')")  # all pages share the browser's clipboard
            yield page
            expect(page.locator("#progress")).to_be_hidden()  # a late record would appear in the next test's store
        assert not errors
        assert all(url.removeprefix("blob:").startswith(panel_url.partition("?")[0]) for url in urls)

    return open_panel


@pytest.fixture
def page(open_page):
    with open_page() as page:
        yield page


@pytest.fixture
def start_model(fake_server, configure_channels):
    """Start a fake vision service, and configure it as the only channel."""

    def start(*responses):
        model = fake_server(*responses)
        configure_channels(primary=model.make_channel_config())
        return model

    return start


@pytest.fixture
def write_pdf(draw_text):
    def write(page_count):
        pages = [draw_text(f"Chapter {number} notes") for number in range(1, page_count + 1)]
        pages[0].save("book.pdf", save_all=True, append_images=pages[1:], resolution=200)
        return "book.pdf"

    return write
