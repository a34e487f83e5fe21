"""A fake Antigravity language server, or its client if the first argument is `agentapi`.

The server prints its gRPC port. It writes the steps in ~/steps.json to the transcript incrementally, and the request
to ~/request.json.
"""

import json
import os
import re
import socket
import sys
import threading
import time
from pathlib import Path
from urllib.parse import unquote

HOME = Path.home()


def run_client():
    port = int(os.environ["ANTIGRAVITY_LS_ADDRESS"].rpartition(":")[2])
    env = {name: value for name, value in os.environ.items() if name.startswith(("ANTIGRAVITY_", "WSLENV"))}
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(json.dumps({"args": sys.argv[1:], "env": env}).encode() + b"\n")
        print(connection.makefile().readline())


def handle_conversation(connection, request, token):
    if request["env"]["ANTIGRAVITY_CSRF_TOKEN"] != token or (HOME / "signed-out").exists():
        connection.sendall(
            json.dumps({"error": f"refused {request['env']['ANTIGRAVITY_CSRF_TOKEN']}"}).encode() + b"\n"
        )
        return
    name = os.urandom(8).hex()
    connection.sendall(json.dumps({"response": {"newConversation": {"conversationId": name}}}).encode() + b"\n")
    logs = HOME / ".gemini/antigravity/brain" / name / ".system_generated/logs"
    logs.mkdir(parents=True)
    plan = json.loads((HOME / "steps.json").read_text())
    paths = [Path(unquote(uri).removeprefix("/C:")) for uri in re.findall(r"\(file://(.*?)\)", request["args"][-1])]
    with (logs / plan["file"]).open("wb", buffering=0) as transcript:
        for step in plan["steps"]:
            line = json.dumps(step, ensure_ascii=False).encode() + b"\n"
            transcript.write(line[:-4])  # splits a UTF-8 sequence if the content ends in Chinese
            time.sleep(0.12)
            request["images"] = [path.read_bytes()[:4].hex() for path in paths]
            (HOME / "request.json").write_text(json.dumps(request))
            transcript.write(line[-4:])


def serve_connections(listener, token):
    while True:
        connection, _ = listener.accept()
        with connection:
            line = connection.makefile("rb").readline()
            if token is None:
                connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            elif line.startswith(b"PRI"):
                connection.sendall(b"\0\0\0\x04\0\0\0\0\0")
            else:
                handle_conversation(connection, json.loads(line), token)


if __name__ == "__main__":
    if sys.argv[1] == "agentapi":
        run_client()
    else:
        http_listener, grpc_listener = sorted(
            (socket.create_server(("127.0.0.1", 0)) for _ in "ab"), key=socket.socket.getsockname
        )
        threading.Thread(target=serve_connections, args=(http_listener, None), daemon=True).start()
        print(grpc_listener.getsockname()[1], flush=True)
        serve_connections(grpc_listener, sys.argv[sys.argv.index("--csrf_token") + 1])
