"""Run `dshv glance` through one real agent CLI, and print what the fake server received as JSON.

Usage, in a network namespace that has only loopback: agent_runner.py DSHV AGENT STATUS QUESTION IMAGE...
"""

import base64
import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import tomlkit

from tests.fake_server import ErrorResponse, FakeServer, ModelResponse

KEY = "dummy-key-0123456789"


def configure_agent(agent, url):
    """Return a channel config that makes `agent` use the server at `url`."""
    home = Path.home()
    if agent == "claude":
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return {"env": env}
    if agent == "gemini":
        (home / ".gemini").mkdir()
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        (home / ".gemini/settings.json").write_text(json.dumps(settings))
        return {"model": "gemini-3.8-flash", "env": {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}}
    if agent == "qwen":
        env = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "qwen3-vl-plus"}
        return {"env": env | {"QWEN_USAGE_STATISTICS_ENABLED": "false"}}
    if agent == "codex":
        (home / ".codex").mkdir()
        provider = {"name": "m", "base_url": f"{url}/v1", "env_key": "M_KEY", "wire_api": "responses"}
        config = {"model_provider": "m", "model_providers": {"m": provider}, "analytics": {"enabled": False}}
        config["mcp_servers"] = {"example": {"command": "touch", "args": [str(home / "mcp-started")]}}
        (home / ".codex/config.toml").write_text(tomlkit.dumps(config))
        return {"env": {"M_KEY": KEY}}
    model = {"attachment": True, "modalities": {"input": ["text", "image"], "output": ["text"]}}
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    config = {"provider": {"m": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"v": model}}}}
    return {
        "model": "m/v",
        "env": {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_DISABLE_MODELS_FETCH": "1"},
    }


def simulate_model(request):
    """Simulate a model that calls `read_file` for each image when the prompt requests it and the tool exists."""
    names = re.findall(r"(?m)^\d\. (image-\d\.\w+)$", request.text)
    if "read_file" in get_tool_names(request) and "Open each" in request.text and len(request.images) < len(names):
        return ModelResponse(tool_call=("read_file", {"file_path": names[len(request.images)]}))
    if "Read the diary" in request.text and b'diary.txt"' not in request.raw_body:
        return ModelResponse(tool_call=("read_file", {"file_path": str(Path.home() / "diary.txt")}))
    return "two cards"


def get_tool_names(request):
    offered = request.body.get("tools") or []
    offered += [tool for item in request.body.get("input", []) for tool in item.get("tools", [])]
    flat = [tool for entry in offered for tool in entry.get("functionDeclarations") or entry.get("tools") or [entry]]
    return [tool.get("function", tool).get("name") or tool["type"] for tool in flat]


def main(dshv, agent, status, question, *images):
    assert [name for _, name in socket.if_nameindex() if not name.endswith("0")] == ["lo"]
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "there is a route out"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = FakeServer(simulate_model if status == "200" else ErrorResponse(int(status), f"no such model for {KEY}"))
    Path(os.environ["DSHV_CONFIG"]).write_text(tomlkit.dumps({"channels": {agent: configure_agent(agent, server.url)}}))
    command = [dshv, "glance", *images, "-p", question, "--channel", agent, "--detail=fast", "--timeout=90", "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    report = {
        "code": result.returncode,
        "stdout": result.stdout,
        "stderr": result.stderr,
        "images": [base64.b64encode(image).decode() for request in server.requests[-1:] for image in request.images],
        "tools": sorted({name for request in server.requests for name in get_tool_names(request)}),
        "sent": "".join(request.raw_body.decode() for request in server.requests),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
