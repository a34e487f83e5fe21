"""The installed command drives real Chromium against the fake Doubao page."""

import json
import threading
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from tests.bridge.fake_doubao import (
    BridgeProcess,
    FakeDoubao,
    build_evidence,
    decode_pixels,
    echo_prompt,
    format_code_block,
    open_long_poll,
)
from tests.browser import CHROMIUM, HEADLESS_CHROMIUM
from tests.fake_server import ErrorResponse
from tests.waiting import WAIT_TIMEOUT_SECONDS, require_step_reached, retry_on_premature_timeout, wait_until

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")

HEADLESS_ARGS = ("--headless", "--browser", HEADLESS_CHROMIUM)
PROMPT = (
    "".join(f"第{n}行：请逐字核对  <b>&amp; “引号” *星号* 😀\n" + "\n" * (n % 7 == 0) for n in range(99))[:2999] + "完"
)
VERBATIM_ANSWER = 'C:\\temp\\*a*  _b_ <i>"引号"</i>\n第二行'


@pytest.fixture(scope="module")
def shared_bridge(tmp_path_factory):
    site = FakeDoubao()
    bridge = BridgeProcess(tmp_path_factory.mktemp("bridge"), "run", "--port", 0, *HEADLESS_ARGS, site=site)
    bridge.wait_for_state("ready")
    yield site, bridge
    bridge.stop()
    site.close()


@pytest.fixture
def image(image_path):
    return b64encode(image_path.read_bytes()).decode()


@pytest.fixture
def load_page(shared_bridge, monkeypatch, image):
    """A function that loads a variant of the page, and returns the shared site and bridge."""
    site, bridge = shared_bridge
    monkeypatch.setenv("XDG_STATE_HOME", bridge.env["XDG_STATE_HOME"])

    def load_variant(variant="testid", has_signals=True):
        if (site.variant, site.has_signals) != (variant, has_signals):
            site.variant, site.has_signals = variant, has_signals
            assert "text" in bridge.submit_job("reload the page", [image])
        site.reset()
        return site, bridge

    yield load_variant
    site.reset()
    bridge.write_overrides(quiet=1)  # the next reload may start from a page without completion signals
    wait_until(lambda: bridge.http.get("/status").json()["driver"] in ("ready", "no-browser"))


@pytest.fixture
def site():
    server = FakeDoubao()
    yield server
    server.close()


def get_answer(result):
    return json.loads(result["text"])["query_answer"]


def create_stalled_reply(release):
    def generate_reply(_):
        yield '```json\n{"query_answer": "half'
        release.wait(2 * WAIT_TIMEOUT_SECONDS)

    return generate_reply


@pytest.mark.parametrize("variant", ["testid", "tiptap"])
def test_a_long_prompt_and_eight_images_arrive_intact(load_page, variant, dshv, draw_text, project):
    site, bridge = load_page(variant)
    paths = [project / f"{number}.png" for number in range(8)]
    for number, path in enumerate(paths):
        draw_text(f"Sheet {number}", path)
    site.generate_reply = lambda _: iter(format_code_block(build_evidence(VERBATIM_ANSWER)))

    result = dshv("glance", *paths, "--channel", "web", "--detail", "fast", "-p", PROMPT, "--json")

    (question,) = site.questions
    assert len(PROMPT) == 3000 and question.prompt.endswith(f"Question: {PROMPT}")
    assert list(map(decode_pixels, question.images)) == [decode_pixels(path.read_bytes()) for path in paths]
    assert question.turnCount == 1
    record = json.loads(result.stdout)
    assert (record["query_answer"], record["base_evidence"]["summary"], record["channel"]) == (
        VERBATIM_ANSWER,
        "一张图",
        "web",
    )
    assert not list(bridge.directory.glob("state/dshv/bridge/*/image-*"))


@pytest.mark.parametrize("variant", ["testid", "tiptap"])
@pytest.mark.parametrize(("blocker", "state", "message"), [("login", "logged-out", "logged out"), ("captcha",) * 3])
def test_login_and_captcha_pause_the_driver(load_page, variant, blocker, state, message, image):
    site, bridge = load_page(variant)
    wait_until(lambda: not site.has_uploads)  # the driver opens the next chat after it has answered
    site.blocker = blocker
    bridge.wait_for_state(state)
    load_count = site.load_count
    assert message in bridge.submit_job("first", [image])["error"]
    assert (site.questions, site.load_count) == ([], load_count)
    assert message in bridge.log


def test_a_captcha_after_sending_then_the_user_solves_it(load_page, image, dshv, image_path):
    site, bridge = load_page()
    solved = threading.Event()

    def show_captcha(question):
        site.blocker = "captcha"
        yield from create_stalled_reply(solved)(question)

    site.generate_reply = show_captcha
    assert "Solve it yourself" in dshv("glance", image_path, "--channel", "web", code=4).stderr
    bridge.wait_for_state("captcha")
    assert "login    captcha" in dshv("bridge", "status", code=4).stdout
    site.blocker, site.generate_reply = None, echo_prompt
    solved.set()
    bridge.wait_for_state("ready")
    assert get_answer(bridge.submit_job("人机验证 登录 失败 50%", [image])) == "人机验证 登录 失败 50%"
    assert [question.turnCount for question in site.questions] == [1, 1]


@pytest.mark.parametrize("variant", ["testid", "tiptap"])
def test_a_failed_upload_sends_nothing(load_page, variant, image):
    site, bridge = load_page(variant)
    site.uploads_fail = True
    assert "uploading the images: the page says: 上传失败" in bridge.submit_job("first", [image])["error"]
    site.uploads_fail, site.upload_seconds = False, 0.4
    assert get_answer(bridge.submit_job("second", [image])) == "second"
    assert [(question.prompt, len(question.images), all(question.images)) for question in site.questions] == [
        ("second", 1, True)
    ]


def test_a_reply_that_pauses_for_five_seconds(load_page, image):
    site, bridge = load_page()

    def generate_with_pause(_):
        yield "The first half,"
        time.sleep(5)
        yield " and the second."

    site.generate_reply = generate_with_pause
    assert bridge.submit_job("go", [image]) == {"text": "The first half, and the second."}


@retry_on_premature_timeout
def test_idle_timeout_ends_a_reply_without_completion_signals(load_page, image, timeout_seconds=1.5):
    site, bridge = load_page("tiptap", has_signals=False)
    bridge.write_overrides(quiet=timeout_seconds, selectors={"send": []})
    site.generate_reply = lambda _: (time.sleep(0.5) or chunk for chunk in ("One,", " two."))
    result = bridge.submit_job("sent by Enter", [image])
    require_step_reached(result != {"text": "One,"})  # under load, the pause can exceed the idle timeout
    assert result == {"text": "One, two."}
    assert len(site.questions) == 1


def test_only_complete_json_ends_a_reply(load_page, image):
    site, bridge = load_page("tiptap", has_signals=False)
    bridge.write_overrides(quiet=3600)
    site.generate_reply = lambda _: (time.sleep(0.4) or chunk for chunk in ('```json\n{"a": {"b": 1}', "}\n```"))
    assert bridge.submit_job("", [image]) == {"text": '{"a": {"b": 1}}'}
    assert site.questions[0].prompt == "用中文详细描述图片内容"


def test_ten_clients_each_get_their_own_answer(load_page, dshv, image_path):
    site, _ = load_page()
    dshv("glance", image_path, "--channel", "local")  # caches the measurement

    def ask_question(number):
        return dshv("glance", image_path, "--channel", "web", "--detail", "fast", "-p", f"number {number}").stdout

    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(ask_question, range(10))) == [f"Question: number {number}\n" for number in range(10)]
    assert [question.turnCount for question in site.questions] == [1] * 10


def test_the_browser_is_killed_mid_job(load_page, image):
    site, bridge = load_page()
    site.generate_reply = create_stalled_reply(release := threading.Event())
    with ThreadPoolExecutor() as pool:
        future = pool.submit(bridge.submit_job, "first", [image])
        wait_until(lambda: site.questions)
        bridge.find_browser_process().kill()
        assert "the browser was closed" in future.result()["error"]
    release.set()
    site.generate_reply = echo_prompt
    assert get_answer(bridge.submit_job("second", [image])) == "second"
    assert [question.prompt for question in site.questions] == ["first", "second"]


def test_client_disconnect_cancels_the_job(load_page, image):
    site, bridge = load_page()
    site.generate_reply = create_stalled_reply(release := threading.Event())
    with open_long_poll(bridge, "/submit", {"prompt": "first", "image": image}):
        wait_until(lambda: site.questions)
    site.generate_reply = echo_prompt
    assert get_answer(bridge.submit_job("second", [image])) == "second"
    assert "client disconnected" in bridge.log
    release.set()


@retry_on_premature_timeout
def test_unmatched_selector_is_reported_and_can_be_overridden(load_page, image, timeout_seconds=1):
    _, bridge = load_page()
    bridge.write_overrides(patience=timeout_seconds, selectors={"upload": ["#gone"]})
    cause, remedy = bridge.submit_job("first", [image])["error"].split("\n")
    require_step_reached(cause.startswith("uploading the images"))
    assert cause == "uploading the images: no `upload` selector matches"
    assert Path(remedy.split()[4].rstrip(".")).read_bytes().startswith(b"\x89PNG")
    bridge.write_overrides(selectors={"upload": ["#gone", "input"]})
    assert get_answer(bridge.submit_job("second", [image])) == "second"


def test_remote_driver_attaches_over_cdp_without_the_proxy_and_exits(
    spawn, start_bridge, site, tmp_path, image, fake_server
):
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--disable-component-update"]
    spawn(CHROMIUM, *flags, "--remote-debugging-port=0", f"--user-data-dir={tmp_path}", site.url, stderr=None)
    port_file = tmp_path / "DevToolsActivePort"
    cdp = f"http://127.0.0.1:{wait_until(lambda: port_file.exists() and port_file.read_text().split())[0]}"
    queue = start_bridge("serve", "--port", 0)
    proxy_env = dict.fromkeys(["HTTP_PROXY", "http_proxy"], fake_server(ErrorResponse(502)).url)
    arguments = ["run", "--queue", queue.url, "--cdp", cdp]
    driver = start_bridge(*arguments, directory=tmp_path / "windows", site=site, env=proxy_env)
    queue.wait_for_state("ready")
    assert get_answer(queue.submit_job("first", [image])) == "first"

    site.generate_reply = create_stalled_reply(release := threading.Event())
    with ThreadPoolExecutor() as pool:
        future = pool.submit(queue.submit_job, "second", [image])
        wait_until(lambda: len(site.questions) == 2)
        driver.process.kill()
        assert "driver stopped during the job" in future.result()["error"]
    release.set()
    assert queue.http.get("/pending").json() is None
    assert site.url in [tab["url"] for tab in httpx.get(f"{cdp}/json/list", timeout=WAIT_TIMEOUT_SECONDS).json()]


def test_the_driver_can_poll_the_dsh_vision_queue(start_bridge, site, image):
    jobs, results = [{"id": "wv-1", "prompt": "一\n二", "images": [{"b64": image, "mime": "image/png"}]}], []

    class PluginQueueHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            running = {"status": "running", "result": None}
            self.send_json(200, (jobs.pop() if jobs else None) if self.path == "/pending" else running)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path != "/result":
                return self.send_json(404, {"error": "not found"})
            results.append(body)
            return self.send_json(200, {"ok": True})

        def send_json(self, status, body):
            self.wfile.write(f"HTTP/1.0 {status} X\r\n\r\n{json.dumps(body)}".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), PluginQueueHandler) as plugin_queue:
        threading.Thread(target=plugin_queue.serve_forever, args=(0.05,), daemon=True).start()
        start_bridge("run", "--queue", f"http://127.0.0.1:{plugin_queue.server_port}", *HEADLESS_ARGS, site=site)
        (result,) = wait_until(lambda: results)
        plugin_queue.shutdown()
    assert result == {"id": "wv-1", "text": json.dumps(build_evidence("二"), ensure_ascii=False)}
