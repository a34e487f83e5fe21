"""`dshv serve`, through its HTTP API."""

import base64
import json
import socket
from pathlib import Path

import httpx
import pytest

from dsh_vision.panel.uploads import UploadCache, UploadExpiredError
from tests.fake_server import SLOW_BODY, ErrorResponse
from tests.waiting import WAIT_TIMEOUT_SECONDS, wait_until

SAMPLE = (Path(__file__).parents[2] / "docs" / "sample.png").read_bytes()
DATA = base64.b64encode(SAMPLE).decode()
PLUGIN_FIELDS = {
    *("text", "channel", "model", "detail", "mode", "escalated", "complexity", "structured", "truncated_bytes"),
    *("evidence", "cache_hit", "prompt_version"),
}


def post_vision(api, status=200, **body):
    response = api.post("/api/vision", json=body)
    assert response.status_code == status, response.text
    return response.json()


def test_plugin_request_and_response_format(api, fake_server, configure_channels):
    result = post_vision(api, images=[{"data": DATA, "mime": "image/jpeg", "name": "报告.png"}], mode="ocr", region="")
    assert result.keys() == PLUGIN_FIELDS | {"records", "mermaid"}
    assert result["text"].startswith("Build 4821 failed")
    assert (result["evidence"]["ocr"], result["channel"], result["cache_hit"]) == (result["text"], "local", False)
    assert result["records"][0]["images"][0]["path"] == "报告.png"
    wrapped = base64.encodebytes(SAMPLE).decode().rstrip("=\n")
    for image in DATA, wrapped, f"data:image/png;base64,{DATA}":
        assert post_vision(api, image=image, mode="ocr")["cache_hit"]
    assert post_vision(api, images=[DATA, {"image": DATA}], mode="ocr")["text"].count("==> image ") == 2
    assert post_vision(api, images=[DATA, DATA], mode="compare")["text"] == "No changes."
    assert "4821" not in post_vision(api, image=DATA, mode="region", region="0,0.5,1,1")["text"]

    configure_channels(
        primary=fake_server(
            {"base_evidence": {"summary": "A report"}, "query_answer": "Upload"}, ErrorResponse(401)
        ).make_channel_config()
    )
    result = post_vision(api, image=DATA, prompt="Which step?")
    assert [result[key] for key in ("text", "mode", "channel", "model")] == [
        "Upload",
        "glance",
        "primary",
        "served-model",
    ]
    failed = post_vision(api, 502, image=DATA, prompt="Why?")
    assert "401" in failed["error"]
    assert "Build 4821 failed" in failed["evidence"]["ocr"]


def test_bad_requests_name_their_cause(api):
    for cause, body in {
        "0 images": {},
        "9 images": {"images": [DATA] * 9},
        "No region": {"image": DATA, "mode": "region"},
        "nothing to compare": {"image": DATA, "mode": "compare"},
        "$.mode": {"image": DATA, "mode": "stare"},
        "no channel named": {"image": DATA, "channel": "absent"},
        "not base64": {"image": str(api.base_url)},
        "notes.txt: not an image": {"image": "aGVsbG8=", "name": "notes.txt", "mode": "ocr"},
        "truncated": {"image": DATA[:400]},
    }.items():
        assert cause in post_vision(api, 400, **body)["error"]
    for content in b"", b"[]", b"\xff", b'{"prompt": "\\ud800"}':
        assert api.post("/api/vision", content=content).status_code == 400
    upload_id = api.post("/api/uploads", content=SAMPLE).json()["upload"]
    assert api.get(f"/api/uploads/{upload_id}/pages/2").status_code == 400
    assert post_vision(api, 410, upload="absent")["code"] == "upload_expired"
    assert api.get("/api/records?limit=0").status_code == 400
    assert api.get("/api/records/absent").status_code == 400
    assert api.get("/api/records", params={"q": '" OR * \0'}).json() == []


def test_a_body_that_is_too_large_or_truncated(api):
    for large_body in bytes(49 << 20), (bytes(1 << 20) for _ in range(49)):
        response = api.post("/api/vision", content=large_body)
        assert response.status_code == 413 and "large" in response.json()["error"].lower()
    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection:
        headers = f"Host: localhost\r\nAuthorization: {api.headers['authorization']}\r\nContent-Length: 9"
        connection.sendall(f"POST /api/vision HTTP/1.1\r\n{headers}\r\n\r\n{{".encode())
    assert api.get("/api/channels").json() == []  # the server fixture also checks for a traceback


def test_token_origin_and_host_are_checked(api, panel_url):
    record_id = post_vision(api, image=DATA, mode="ocr")["records"][0]["id"]
    get_paths = ["/", "/api/channels", "/api/records", f"/api/records/{record_id}", f"/api/images/{record_id}"]
    for method, path in [*(("GET", path) for path in get_paths), ("POST", "/api/vision"), ("POST", "/api/uploads")]:
        for headers, status in [
            ({"authorization": ""}, 401),
            ({"authorization": "Bearer wrong"}, 401),
            ({"origin": "http://page.test"}, 403),
            ({"host": "page.test"}, 403),
        ]:
            assert api.request(method, path, headers=headers).status_code == status
    assert api.get(get_paths[-1]).content == SAMPLE
    assert "default-src 'self'" in httpx.get(panel_url, timeout=WAIT_TIMEOUT_SECONDS).headers["content-security-policy"]


def test_unavailable_port(dshv, api):
    assert "--port" in dshv("serve", "--port", api.base_url.port, code=5).stderr
    assert "65535" in dshv("serve", "--port", "70000", code=2).stderr


def test_fixed_token(spawn, dshv_command, monkeypatch):
    monkeypatch.setenv("DSHV_TOKEN", "a+b/c=")
    url = spawn(dshv_command, "serve", "--port", 0).stdout.readline().strip()
    with httpx.Client(timeout=WAIT_TIMEOUT_SECONDS) as client:
        assert client.get(url).status_code == 200
        assert client.get(url.partition("?")[0], headers={"authorization": "Bearer a+b/c="}).status_code == 200


def test_page_selects_one_page_of_a_document(api, draw_text):
    draw_text("First page").save("two.pdf", save_all=True, append_images=[draw_text("Second page")], resolution=200)
    data = base64.b64encode(Path("two.pdf").read_bytes()).decode()
    assert post_vision(api, image=data, mode="ocr", page=2)["text"] == "Second page"
    for page in 0, 3:
        assert "from 1 to 2" in post_vision(api, 400, image=data, mode="ocr", page=page)["error"]


def test_closed_request_cancels_the_model_call(api, fake_server, configure_channels):
    model = fake_server(SLOW_BODY)
    configure_channels(primary=model.make_channel_config())
    body = json.dumps({"images": [DATA, DATA], "mode": "ocr", "prompt": "Why?"})
    headers = f"Host: localhost\r\nAuthorization: {api.headers['authorization']}\r\nContent-Length: {len(body)}"
    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection:
        connection.sendall(f"POST /api/vision HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
        wait_until(lambda: model.requests)
    wait_until(model.client_disconnected.is_set)
    assert post_vision(api, image=DATA, mode="ocr")["cache_hit"]
    assert len(model.requests) == 1


def test_only_the_embedding_origin_may_frame_the_page(panel_url):
    def get_frame_ancestors(url):
        policy = httpx.get(url, timeout=WAIT_TIMEOUT_SECONDS).headers["content-security-policy"]
        return policy.partition("frame-ancestors ")[2]

    assert get_frame_ancestors(f"{panel_url}&embed=http://127.0.0.1:3000") == "http://127.0.0.1:3000"
    for url in panel_url, f"{panel_url}&embed=*", f"{panel_url}x&embed=http://127.0.0.1:3000":
        assert get_frame_ancestors(url) == "'none'"


def test_upload_cache_evicts_the_least_recently_used_file():
    files = [SAMPLE + bytes([number]) for number in range(3)]
    cache = UploadCache(max_bytes=2 * len(files[0]))
    first, second = (cache.add_file("a.png", data).upload for data in files[:2])
    cache.get_upload(first)
    cache.add_file("a.png", files[2])
    assert cache.get_upload(first).source.data == files[0]
    with pytest.raises(UploadExpiredError):
        cache.get_upload(second)
