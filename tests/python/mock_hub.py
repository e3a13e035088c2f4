"""A Hugging Face hub on loopback, which can be made to misbehave."""

import hashlib
import http.server
import json
import re
import threading
import time


class MockHub:
    """Serves one folder under any name. `faults` are spent in order, one on each GET of the weights."""

    def __init__(self, folder):
        self.folder, self.commit, self.faults = folder, "c" * 40, []
        self.asked, self.gets, self.tokens = [], [], []
        self.stalled, self.released = threading.Event(), threading.Event()
        self.redirect_to, self.limited_until = None, 0
        hub = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def answer(self):
                try:
                    hub.answer(self)
                except ConnectionError:
                    self.close_connection = True

            def log_message(self, *_):
                pass

            do_HEAD = do_GET = answer

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.environment = {"HF_ENDPOINT": self.url, "no_proxy": "127.0.0.1"}

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.server.shutdown()
        self.server.server_close()

    def answer(self, request):
        def reply(status, body=b"", sent=None, **headers):
            request.send_response(status)
            for name, value in (
                headers | {"Content_Length": len(body), "X_Repo_Commit": self.commit}
            ).items():
                request.send_header(name.replace("_", "-"), str(value))
            request.end_headers()
            if request.command == "GET":
                request.wfile.write(body[:sent])

        file = self.folder / request.path.rsplit("/", 1)[1]
        self.asked.append(file.name)
        self.tokens.append(request.headers["Authorization"])
        if request.path.startswith("/api/models/"):
            return reply(
                200,
                json.dumps({"siblings": [{"rfilename": one.name} for one in self.folder.iterdir()]}).encode(),
            )
        if not file.is_file():
            return reply(404, X_Error_Code="EntryNotFound")
        body = file.read_bytes()
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        if request.command == "HEAD" or file.suffix not in (".safetensors", ".gguf", ".linnet"):
            return reply(200, body, ETag=tag)
        if time.monotonic() < self.limited_until:
            self.faults.insert(0, "wrong bytes")  # For not having waited.
        fault = self.faults.pop(0) if self.faults else None
        start = int(re.match(r"bytes=(\d+)", request.headers["Range"] or "bytes=0")[1])
        self.gets.append((file.name, start))
        if fault == "rate limit":
            self.limited_until = time.monotonic() + 1
            return reply(429, Retry_After=1)
        if fault == "redirect":
            return reply(302, Location=self.redirect_to + request.path)
        if fault == "wrong bytes":
            body = body[:-1] + bytes([body[-1] ^ 1])
        sent = (len(body) - start) // 2 if fault in ("cut", "stall") else None
        if start and fault != "ignore range":
            reply(206, body[start:], sent, Content_Range=f"bytes {start}-{len(body) - 1}/{len(body)}")
        else:
            reply(200, body, sent)
        if fault == "stall":
            self.stalled.set()
            self.released.wait()
