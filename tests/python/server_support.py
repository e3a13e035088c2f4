"""Runs `linnet serve` on a free port of loopback."""

import contextlib
import http.client
import json
import re
import socket
import threading
import time

import ollama
import openai
from cli_support import TIMEOUT

GREEDY = {"temperature": 0, "num_predict": 16}
CAPITAL = [{"role": "user", "content": "What is the capital of France?"}]
WEATHER = {
    "name": "get_weather",
    "description": "Get the current weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
# With SmolLM2's end tokens banned, it goes on until it is stopped.
ENDLESS = {"model": "smol", "messages": CAPITAL, "logit_bias": {"0": -100, "2": -100}}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Server:
    def __init__(self, cli, *flags, key=None):
        self.cli, self.log = cli, []
        self.process = cli.start("serve", "--port", 0, *flags, *(["--api-key", key] if key else []))
        first = self.process.stderr.readline().decode()
        assert first.startswith("listening on"), first
        self.port = int(re.search(r":(\d+),", first)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.reader = threading.Thread(target=lambda: self.log.extend(map(bytes.decode, self.process.stderr)))
        self.reader.start()
        self.ollama = ollama.Client(self.url, timeout=TIMEOUT, trust_env=False)
        direct = openai.DefaultHttpxClient(trust_env=False)
        self.openai = openai.OpenAI(
            base_url=f"{self.url}/v1", api_key=key or "-", max_retries=0, http_client=direct
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.wait(TIMEOUT) == 0, self.log[-20:]
        self.reader.join()

    def begin(self, path, body=None, method=None, **headers):
        """The connection, once the request has been sent."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method or ("GET" if body is None else "POST"), path, payload, named)
        return connection

    def ask(self, *arguments, **keywords):
        """The reply, with its body in `text`."""
        with contextlib.closing(self.begin(*arguments, **keywords)) as connection:
            reply = connection.getresponse()
            reply.text = reply.read().decode()
            return reply

    def json(self, path, body=None, status=200, **keywords):
        reply = self.ask(path, body, **keywords)
        assert reply.status == status, reply.text
        return json.loads(reply.text)

    def raw(self, *pieces):
        """All that comes back for these bytes, until the server closes."""
        with socket.create_connection(("127.0.0.1", self.port), TIMEOUT) as connection:
            for piece in pieces:
                connection.sendall(piece)
                time.sleep(0.01)
            return connection.makefile("rb").read().decode()

    def metric(self, name):
        return float(re.search(rf"^linnet_{re.escape(name)} (\S+)$", self.ask("/metrics").text, re.M)[1])

    def loaded(self):
        return sorted(model.name.removesuffix(":latest") for model in self.ollama.ps().models)
