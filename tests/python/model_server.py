"""Serves a model on loopback. /ANY/a,b,c/NAME does a, b and c for its requests in turn, and is then gone."""

import collections
import contextlib
import hashlib
import http.server
import threading


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@contextlib.contextmanager
def serving(model, foreign):
    """Yields the URL. `foreign` is the same model from another signer."""
    counts, ended = collections.Counter(), threading.Event()
    damaged = flipped(model, len(model) // 10)
    files = {"flipped": damaged, "stale": damaged, "foreign": foreign, "page": b"<html>" * 999}
    header = model[:8] + (999).to_bytes(4, "little") + model[12:32]
    files["newer"] = header + hashlib.blake2b(header, digest_size=32).digest() + model[64:]
    refusals = {"absent": 404, "busy": 503, "redirect": 302, "gone": 403}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            script = [*self.path.split("/")[2].split(","), "gone"]
            step = script[min(counts[self.path], len(script) - 1)]
            counts[self.path] += 1
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if step not in ("whole", "page") else 0
            if step == "rest" and start == 0:
                step = "gone"
            body = b"" if step in refusals else files.get(step, model)[start:]
            self.send_response(refusals.get(step, 206 if start else 200))
            if step == "redirect":
                self.send_header("Location", f"/{self.path.split('/')[1]}-moved/whole/m")
            if start:
                self.send_header("Content-Range", f"bytes {start}-{len(model) - 1}/{len(model)}")
            self.send_header("Content-Type", "text/html" if step == "page" else "application/octet-stream")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body[: len(model) // 5] if step in ("cut", "stall", "stale") else body)
            if step == "stall":
                ended.wait()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            ended.set()
            server.shutdown()
