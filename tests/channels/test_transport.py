import shutil
import ssl
import subprocess

import httpx
import pytest

from dsh_vision import http_client
from dsh_vision.channels import Question, query_channels, resolve_targets
from dsh_vision.channels.transport import http
from dsh_vision.config import Config
from dsh_vision.polling import Deadline
from tests.channels.helpers import KEY, query, write_script
from tests.fake_server import STALL, ErrorResponse, RawResponse
from tests.waiting import WAIT_TIMEOUT_SECONDS

REMOTE = {"type": "openai", "base_url": "http://vision.invalid/v1"}


def test_proxy_is_used_except_for_loopback(fake_server, monkeypatch):
    proxy, server = fake_server("by proxy"), fake_server("direct")
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert query(primary=REMOTE).answer.value == "by proxy"
    assert proxy.requests[0].path == "http://vision.invalid/v1/chat/completions"
    assert query(primary=server.make_channel_config()).answer.value == "direct"


def test_no_proxy(fake_server, monkeypatch):
    proxy, server = fake_server("by proxy"), fake_server("direct")
    monkeypatch.setattr(http_client, "is_loopback", lambda host: False)
    monkeypatch.setenv("ALL_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert query(primary=server.make_channel_config()).answer.value == "direct"


def test_proxy_error_names_the_proxy_without_its_password(monkeypatch, closed_port):
    monkeypatch.setenv("HTTP_PROXY", f"http://me:hunter2@127.0.0.1:{closed_port}")
    assert (
        f"connecting to vision.invalid through the proxy 127.0.0.1:{closed_port}" in query(primary=REMOTE).error.cause
    )
    monkeypatch.setenv("HTTP_PROXY", f"gopher://me:hunter2@127.0.0.1:{closed_port}")
    error = query(primary=REMOTE).error
    assert "HTTPS_PROXY" in error.remedy
    assert "hunter2" not in str(error)


def test_stopped_local_server(closed_port):
    outcome = query(ollama={"base_url": f"http://127.0.0.1:{closed_port}/v1"})
    assert outcome.error.cause.startswith(f"ollama: connecting to 127.0.0.1:{closed_port}: ")
    assert (len(outcome.attempts), outcome.error.remedy[:16]) == (1, "Start the server")


def test_response_past_the_limit(fake_server, monkeypatch):
    monkeypatch.setattr(http, "MAX_RESPONSE_BYTES", 1000)
    assert (
        "exceeded 1000 bytes" in query(primary=fake_server(RawResponse(b" " * 2000)).make_channel_config()).error.cause
    )


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_certificates_are_checked(fake_server, monkeypatch):
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout k.pem -out c.pem {names}"
    subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("c.pem", "k.pem")
    server = fake_server("a cat", tls_context=context)
    error = query(primary=server.make_channel_config()).error
    assert "starting TLS" in error.cause
    assert "SSL_CERT_FILE" in error.remedy
    monkeypatch.setenv("SSL_CERT_FILE", "c.pem")
    assert query(primary=server.make_channel_config()).answer.value == "a cat"


@pytest.fixture
def curl_log(bin_directory, monkeypatch):
    """Simulate WSL without network access, with the real curl as curl.exe. Return the log of its command lines."""
    if not (curl := shutil.which("curl")):
        pytest.skip("needs curl")
    log = bin_directory / "log"
    write_script(
        bin_directory / "curl.exe",
        f"print(sys.argv, file=open({str(log)!r}, 'a'), flush=True); os.execv({curl!r}, sys.argv)",
    )
    monkeypatch.setenv("WSL_DISTRO_NAME", "Test")

    def raise_connect_error(*_):
        raise httpx.ConnectError("Network is unreachable")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", raise_connect_error)
    return log


def test_curl_fallback_under_wsl(fake_server, curl_log):
    server = fake_server(ErrorResponse(429, headers={"Retry-After": "0"}), "一只猫")
    outcome = query(primary=server.make_channel_config(key=KEY, headers={"X-Note": 'a "b" \\n'}), text="什么？")
    assert [attempt.outcome for attempt in outcome.attempts] == ["HTTP 429: it went wrong", "ok"]
    assert outcome.answer.value == "一只猫"
    request = server.requests[-1]
    assert (request.headers["Authorization"], request.headers["X-Note"]) == (f"Bearer {KEY}", 'a "b" \\n')
    assert request.text.endswith("什么？")
    assert KEY not in curl_log.read_text()


def test_curl_returns_headers_and_uses_the_proxy(fake_server, curl_log, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", fake_server(ErrorResponse(429, headers={"Retry-After": "500"})).url)
    assert "in 500 s" in query(primary=REMOTE).error.remedy


def test_curl_failure_reports_both_causes(fake_server, curl_log, closed_port):
    cause = query(primary=fake_server().make_channel_config(base_url=f"http://127.0.0.1:{closed_port}")).error.cause
    assert "Network is unreachable; then curl.exe: (7)" in cause


def test_curl_deadline_is_enforced(fake_server, curl_log):
    assert query(primary=fake_server(STALL).make_channel_config(), timeout_seconds=0.5).error.cause.endswith(
        "timed out"
    )


def test_curl_path_setting_selects_the_executable(fake_server, curl_log, tmp_path):
    curl_path = tmp_path / "Windows tools/curl.exe"
    config = Config(
        order=["primary"], channels={"primary": fake_server("a cat").make_channel_config()}, curl_path=curl_path
    )

    def query_with_config():
        deadline = Deadline.from_timeout(WAIT_TIMEOUT_SECONDS)
        return query_channels(
            resolve_targets(config), Question(text="What?", images=[]), deadline, lambda reply: reply.text
        )

    assert f"`curl_path` {curl_path} is not an executable file" in query_with_config().error.cause
    curl_path.parent.mkdir()
    shutil.copy(curl_log.with_name("curl.exe"), curl_path)
    assert query_with_config().answer.value == "a cat"
    assert str(curl_path) in curl_log.read_text()


def test_no_curl_outside_wsl(fake_server, curl_log, monkeypatch):
    monkeypatch.delenv("WSL_DISTRO_NAME")
    assert query(primary=fake_server().make_channel_config()).error
    assert not curl_log.exists()
