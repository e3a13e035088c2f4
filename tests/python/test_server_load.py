"""Many requests at once: sharing, the queue, the budget, and clients that leave."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cli_support import TIMEOUT, Linnet
from server_support import CAPITAL, ENDLESS, GREEDY, Server, eventually

CHAT = "/v1/chat/completions"


def test_each_gets_what_it_gets_from_the_command_line(server):
    prompts = [f"Tell me about {thing}." for thing in ("owls", "Rome", "salt", "jazz", "ice", "chess")]

    def from_server(seed):
        return server.ollama.generate(
            "smol", prompts[seed], options={"seed": seed, "num_predict": 30}
        ).response

    with ThreadPoolExecutor(len(prompts)) as pool:
        together = list(pool.map(from_server, range(len(prompts))))
    alone = [
        server.cli.json("run", "smol", text, "--seed", seed, "--max-tokens", 30)
        for seed, text in enumerate(prompts)
    ]
    assert together == [one["text"] for one in alone]


def test_prefixes_are_reused_within_and_across_conversations(server):
    def usage(*turns):
        roles = ("system", "user", "assistant", "user")
        messages = [{"role": role, "content": text} for role, text in zip(roles, turns, strict=False)]
        found = server.openai.chat.completions.create(model="smol", messages=messages, max_tokens=1).usage
        return found.prompt_tokens, found.prompt_tokens_details.cached_tokens

    rules, tale = "Keep to the rules. " * 40, "Once upon a time. " * 40
    first, cold = usage(rules, tale)
    assert cold < 10 and usage(rules, "Another question")[1] >= 190
    usage("Something else", "entirely")
    assert usage(rules, tale, "Yes.", "And then?")[1] >= first


def test_the_queue_is_bounded_and_those_who_leave_free_it(stocked):
    with Server(stocked, "--parallel", 1, "--queue", 1) as server:
        running = server.begin(CHAT, ENDLESS)
        eventually(lambda: server.metric("requests_running") == 1)
        waiting = server.begin(CHAT, ENDLESS)
        eventually(lambda: server.metric("requests_waiting") == 1)
        refused = server.ask(CHAT, ENDLESS)
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        waiting.close()
        eventually(lambda: server.metric("requests_waiting") == 0)
        assert server.metric("requests_running") == 1
        running.close()
        eventually(lambda: server.metric("cancelled_answers_total") == 1)
        assert server.metric("generated_tokens_total") < 2000

        generated = server.metric("generated_tokens_total")
        long = {"model": "smol", "messages": [{"role": "user", "content": "word " * 4000}], "max_tokens": 1}
        in_prefill = server.begin(CHAT, long | {"stream": True})
        eventually(lambda: server.metric("requests_running") == 1)
        in_prefill.close()
        eventually(lambda: server.metric("cancelled_answers_total") == 2)
        assert server.metric("generated_tokens_total") == generated
        assert "Paris" in server.ollama.chat("smol", CAPITAL, options=GREEDY).message.content


def test_sigterm_ends_every_request_with_an_error(stocked):
    with Server(stocked, "--parallel", 1) as server:
        idle, stream = server.begin("/health"), server.begin(CHAT, ENDLESS | {"stream": True}).getresponse()
        waiting = server.begin(CHAT, ENDLESS)
        eventually(lambda: server.metric("requests_waiting") == 1)
        server.process.send_signal(signal.SIGTERM)
        assert "stopping" in json.loads(stream.read().decode().split("data: ")[-1])["error"]["message"]
        assert (waiting.getresponse().status, idle.getresponse().status, server.process.wait(TIMEOUT)) == (
            503,
            200,
            0,
        )


def test_models_take_turns_within_the_budget(stocked):
    needed = stocked.json("fit", "smol", "--context", 256)["peak_bytes"]
    with Server(stocked, "--memory", needed + (58 << 20), "--context", 256) as server:
        assert (
            "budget"
            in server.json("/api/chat", {"model": "smol", "options": {"num_ctx": 8192}}, 503)["error"]
        )

        def answer(number):
            if number % 3 == 0:
                return len(server.ollama.embed("embedder", "Hi").embeddings[0]) == 384
            return "Paris" in server.ollama.chat("smol", CAPITAL, options=GREEDY).message.content

        for number, name in enumerate(("embedder", "smol")):
            assert answer(number) and server.loaded() == [name]
        with ThreadPoolExecutor(6) as pool:
            assert all(pool.map(answer, range(12)))
            crowded = {"model": "smol", "messages": [{}] * 16000}
            assert {reply.status for reply in pool.map(lambda _: server.ask(CHAT, crowded), range(6))} <= {
                400,
                503,
            }
        assert server.metric("memory_peak_bytes") <= server.metric("memory_budget_bytes")


def test_a_model_that_is_replaced_removed_or_damaged(build, small_source, tmp_path):
    cli = Linnet(build, tmp_path / "home")
    cli.create("smol", f"FROM {small_source}")
    with Server(cli) as server:
        stream = server.begin(CHAT, ENDLESS | {"stream": True, "max_tokens": 3000}).getresponse()
        cli.run("rm", "smol")
        assert stream.read().endswith(b"[DONE]\n\n")
        cli.create("smol", f"FROM {small_source}\nPARAMETER num_predict 3")
        assert server.ollama.chat("smol", CAPITAL, keep_alive=0).eval_count == 3
        assert cli.run("ps", "--port", server.port)[0].split() == ["NAME", "ID", "SIZE", "CONTEXT", "UNTIL"]
        blob = Path(cli.json("list")["models"][0]["path"])
        contents = bytearray(blob.read_bytes())
        contents[len(contents) // 2] ^= 1
        blob.write_bytes(contents)
        error = server.json("/api/chat", {"model": "smol", "messages": CAPITAL}, 500)["error"]
        assert "damaged" in error and str(tmp_path) not in error


@pytest.mark.parametrize("part", ["crowd", "together", "second-turn"])
def test_the_benchmark_runs(stocked, part):
    script = Path(__file__).parents[2] / "benchmarks" / "serve_load.py"
    flags = [
        "--linnet",
        stocked.program,
        "--seconds",
        "5",
        "--rounds",
        "1",
        "--tokens",
        "12",
        "--chat-tokens",
        "200",
        "--memory",
        "400M",
    ]
    command = [sys.executable, script, stocked.home.parent / "smol.linnet", part, *flags]
    done = subprocess.run(command, env=stocked.environment, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0 and part in json.loads(done.stdout), done.stderr
