"""Who may ask, and what becomes of requests that are broken, too long or too slow."""

import contextlib
import json
import socket

import openai
import pytest
from cli_support import Linnet
from server_support import CAPITAL, GREEDY, Server, eventually

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"
SHOW = b"POST /api/show HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"


@pytest.fixture(scope="module")
def strict(stocked):
    flags = (
        "--allow-host",
        "Board.example",
        "--allow-origin",
        "https://app.example",
        "--idle-timeout",
        0.5,
        "--memory",
        "512M",
    )
    with Server(stocked, *flags) as running:
        yield running


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]:1", 200),
        ("192.168.1.5", 200),
        ("pi.local", 200),
        ("board.example:80", 200),
        ("evil.example", 403),
        ("localhost.evil.example", 403),
        ("127.0.0.1.evil.example", 403),
    ],
)
def test_host(strict, host, status):
    assert strict.ask("/api/tags", Host=host).status == status


@pytest.mark.parametrize(
    ("origin", "is_allowed"),
    [
        ("http://localhost:3000", True),
        ("app://obsidian.md", True),
        ("https://app.example", True),
        ("http://pi.local:1", True),
        ("http://pi.local:2", False),
        ("https://evil.example", False),
        ("http://localhost.evil.example", False),
        ("null", False),
    ],
)
def test_origin(strict, origin, is_allowed):
    reply = strict.ask("/api/show", {"model": "smol"}, Origin=origin, Host="pi.local:1")
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (
        (200, origin) if is_allowed else (403, None)
    )
    ahead = strict.ask(
        "/api/chat",
        method="OPTIONS",
        Origin=origin,
        Host="pi.local:1",
        Access_Control_Request_Headers="authorization",
    )
    assert ahead.headers["Access-Control-Allow-Headers"] == ("authorization" if is_allowed else None)


def test_the_key(stocked):
    assert "--api-key" in stocked.refusal("serve", "--host", "0.0.0.0", "--port", 0, status=2)
    with Server(stocked, key="sesame") as server:
        assert server.openai.models.list().data
        with pytest.raises(openai.AuthenticationError):
            server.openai.with_options(api_key="sesam").models.list()
        paths = ("/", "/health", "/api/tags", "/metrics", "/linnet/status")
        assert [server.ask(path).status for path in paths] == [200, 200, 401, 401, 401]
        assert "LINNET_API_KEY" in stocked.refusal("ps", "--port", server.port)
        assert stocked.json("ps", "--port", server.port, "--api-key", "sesame") == {"models": []}
        assert "--port" in stocked.refusal("serve", "--port", server.port)


def test_no_request_names_a_path(strict, small_source):
    before, model = strict.json("/api/tags"), strict.cli.home.parent / "smol.linnet"
    for name in (
        str(model),
        "../../smol.linnet",
        str(small_source),
        f"file://{model}",
        f"{strict.url}/a.linnet",
        "smol\0",
    ):
        for path, body in [
            ("chat", {"model": name, "messages": CAPITAL}),
            ("show", {"model": name}),
            ("pull", {"model": name}),
            ("create", {"model": "new", "from": name}),
            ("create", {"model": "new", "modelfile": f"FROM smol\nADAPTER {name}"}),
            ("create", {"model": name, "from": "smol"}),
            ("copy", {"source": name, "destination": "new"}),
            ("copy", {"source": "smol", "destination": name}),
        ]:
            assert strict.ask(f"/api/{path}", body).status in (400, 404), (path, body)
        assert strict.ask("/api/delete", {"model": name}, "DELETE").status in (400, 404)
    assert (
        strict.ask("/page/..%2f..%2fCMakeLists.txt").status
        == strict.ask("/v1/models/..%2fkeys").status
        == 404
    )
    assert strict.json("/api/tags") == before and model.exists()


@pytest.mark.parametrize(
    ("pieces", "status"),
    [
        ([b"\x16\x03\x01 hello\r\n\r\n"], 400),
        ([HEALTH, b"X-Long: " + b"a" * 20000], 431),
        ([HEALTH], 408),
        ([SHOW + b"Content-Length: 20\r\n\r\n{"], 408),
        ([SHOW + b"Content-Length: 99999999999\r\n\r\n"], 413),
        ([SHOW + b"Transfer-Encoding: chunked\r\n\r\n", (b"8000\r\n" + b" " * 0x8000 + b"\r\n") * 40], 413),
        ([SHOW + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n"], 400),
        ([SHOW + b"Content-Length: 500000\r\n\r\n" + b"0," * 250000], 413),
        ([SHOW + b"Content-Length: 2000\r\n\r\n" + b"[" * 2000], 400),
        ([SHOW + b'Content-Length: 13\r\n\r\n{"model":"\xff"}'], 400),
        ([SHOW + b"Content-Length: 2\r\n\r\n[]"], 400),
        ([b"GET /api/chat HTTP/1.0\r\n\r\n"], 405),
        ([b"GET /absent HTTP/1.0\r\n\r\n"], 404),
    ],
)
def test_a_bad_request_gets_an_error_in_json(strict, pieces, status):
    head, body = strict.raw(*pieces).split("\r\n\r\n")
    assert head.startswith(f"HTTP/1.1 {status} ") and json.loads(body)["error"]


def test_other_ways_to_speak_http(strict):
    assert strict.raw() == ""
    assert strict.raw((HEALTH + b"\r\n") * 2 + b"HEAD /health HTTP/1.0\r\n\r\n").count('{"status":"ok"}') == 2
    chunks = [
        b"Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n",
        b'9\r\n{"model":\r',
        b'\n7\r\n"smol"}\r\n0\r\n\r\n',
    ]
    assert strict.raw(SHOW, *chunks).startswith("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 ")
    body = json.dumps({"model": "smol", "messages": CAPITAL, "options": GREEDY}).encode()
    old = strict.raw(b"POST /api/chat HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    assert [json.loads(line) for line in old.split("\r\n\r\n")[1].splitlines()][-1]["done"]


def test_too_many_connections(build, tmp_path):
    with Server(Linnet(build, tmp_path)) as server:
        with contextlib.ExitStack() as silent:
            for _ in range(128):
                silent.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            assert server.ask("/health").status == 503
        eventually(lambda: server.ask("/health").status == 200)


def test_prompts_are_not_logged(stocked):
    with Server(stocked) as server:
        server.ollama.generate("smol", "secret", options=GREEDY)
        server.ask("/api/chat?secret", {"model": "smol", "messages": [{"role": "secret"}]})
        server.ask("/secret")
        assert server.metric('requests_total{route="/api/chat",status="400"}') == 1
    assert len(server.log) == 3 and "secret" not in "".join(server.log)
