"""Starts a server on loopback and measures it under load. docs/server.md has the method."""

import argparse
import contextlib
import http.client
import json
import random
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rounds import alternate, cpu_name, require_files, summary

NAME = "serve-load-benchmark"
TOPICS = ("the sea", "Rome", "jazz", "chess", "glaciers", "bread", "the Moon", "owls")


@contextlib.contextmanager
def serving(args: argparse.Namespace, *flags: str) -> Iterator[int]:
    with tempfile.NamedTemporaryFile("w") as modelfile:
        print(f"FROM {args.model.resolve()}", file=modelfile, flush=True)
        subprocess.run([args.linnet, "create", NAME, "-f", modelfile.name], check=True)
    command = [args.linnet, "serve", "--port", "0", "--memory", args.memory, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            found = re.search(r":(\d+),", line := server.stderr.readline()) or sys.exit(line)
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield int(found[1])
        finally:
            server.terminate()
            subprocess.run([args.linnet, "rm", NAME], check=True)
    if server.returncode != 0:
        sys.exit(f"the server ended with {server.returncode}")


def chat_body(texts: list[str], **options: float) -> bytes:
    messages = [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]
    return json.dumps({"model": NAME, "messages": messages, "options": options}).encode()


def essay(number: int, tokens: int) -> bytes:
    return chat_body([f"Write a long essay about {TOPICS[number]}."], seed=number, num_predict=tokens)


def chat(port: int, body: bytes) -> dict[str, Any]:
    """The stream's last line, with its whole text and the seconds until its first."""
    start = time.perf_counter()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/api/chat", body)
        reply = connection.getresponse()
        lines = [json.loads(reply.readline())]
        first = time.perf_counter() - start
        lines += map(json.loads, reply)
    if "error" in lines[-1]:
        sys.exit(lines[-1]["error"])
    return dict(lines[-1], text="".join(line["message"]["content"] for line in lines), first=first)


def together(args: argparse.Namespace) -> dict[str, Any]:
    texts: set[tuple[int, str]] = set()

    def rate(port: int, clients: int) -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            answers = list(pool.map(lambda number: chat(port, essay(number, args.tokens)), range(4)))
        texts.update(enumerate(answer["text"] for answer in answers))
        return float(sum(answer["eval_count"] for answer in answers)) / (time.perf_counter() - start)

    with serving(args, "--context", "1024") as port:
        rate(port, 4)
        rates = alternate({"one": lambda: rate(port, 1), "four": lambda: rate(port, 4)}, args.rounds)
    if len(texts) != 4:
        sys.exit("an answer in company differs from the same alone")
    ratios = [four / one for one, four in zip(rates["one"], rates["four"], strict=True)]
    return {"one_tps": summary(rates["one"]), "four_tps": summary(rates["four"]), "ratio": summary(ratios)}


def second_turn(args: argparse.Namespace) -> dict[str, Any]:
    cold, warm = [], []
    with serving(args) as port:
        chat(port, essay(0, 1))
        for number in range(args.rounds):
            words = random.Random(number).choices(
                ["bird", "song", "tree", "field", "rain", "seed"], k=args.chat_tokens
            )
            story = f"{number}: {' '.join(words)}"
            cold.append(chat(port, chat_body([story], num_predict=16)))
            warm.append(
                chat(port, chat_body([story, cold[-1]["text"], "Which word came most often?"], num_predict=1))
            )
    return {
        "prompt_tokens": cold[0]["prompt_eval_count"],
        "cold_seconds": summary([one["first"] for one in cold]),
        "warm_seconds": summary([one["first"] for one in warm]),
        "ratio": summary([one["first"] / two["first"] for one, two in zip(cold, warm, strict=True)]),
    }


def visit(port: int, body: bytes, expected: str, manner: str, chance: random.Random) -> str:
    request = b"POST /api/chat HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (
        len(body),
        body,
    )
    with socket.create_connection(("127.0.0.1", port), timeout=300) as connection:
        step = 20 if manner == "sends slowly" else len(request)
        for start in range(0, len(request), step):
            time.sleep(0.1 if start else 0)
            connection.sendall(request[start : start + step])
        if manner == "leaves early":
            time.sleep(chance.random())
            return "left"
        with http.client.HTTPResponse(connection) as reply:
            reply.begin()
            if reply.status != 200:
                return "503" if reply.status == 503 and json.load(reply)["error"] else "wrong"
            lines = []
            for line in reply:
                lines.append(json.loads(line))
                if manner == "leaves midway":
                    return "left"
                time.sleep(0.1 if manner == "reads slowly" else 0)
    is_right = lines[-1].get("done") and "".join(line["message"]["content"] for line in lines) == expected
    return "right" if is_right else "wrong"


def crowd(args: argparse.Namespace) -> dict[str, Any]:
    manners = ["plain"] * 4 + ["sends slowly", "reads slowly", "leaves early", "leaves midway"]
    bodies = [essay(number, args.tokens // 4) for number in range(len(TOPICS))]
    with serving(args, "--context", "1024", "--queue", "16") as port:
        alone = [chat(port, body)["text"] for body in bodies]
        end = time.monotonic() + args.seconds

        def client(seed: int) -> Counter[str]:
            chance, outcomes = random.Random(seed), Counter[str]()
            while time.monotonic() < end:
                topic = chance.randrange(len(TOPICS))
                outcome = visit(port, bodies[topic], alone[topic], chance.choice(manners), chance)
                outcomes[outcome] += 1
                time.sleep(1 if outcome == "503" else 0)
            return outcomes

        with ThreadPoolExecutor(32) as pool:
            total = sum(pool.map(client, range(32)), Counter[str]())
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/metrics")
        found = re.findall(r"^linnet_memory_(\w+) (\d+)$", connection.getresponse().read().decode(), re.M)
    memory = {name: int(value) for name, value in found}
    if total["wrong"] or not total["right"] or memory["peak_bytes"] > memory["budget_bytes"]:
        sys.exit(f"failed: {dict(total)}, {memory}")
    return {"seconds": args.seconds, **total, **memory}


def main() -> None:
    parts = {"together": together, "second-turn": second_turn, "crowd": crowd}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--linnet", default="build/release/bin/linnet")
    parser.add_argument("--memory", default="2G")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tokens", type=int, default=96, help="of an answer; a quarter of it in the crowd")
    parser.add_argument("--chat-tokens", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=300)
    args = parser.parse_args()
    require_files(parser, [args.model])
    print(
        json.dumps(
            {"cpu": cpu_name(), "model": args.model.name} | {part: parts[part](args) for part in args.parts}
        )
    )


if __name__ == "__main__":
    main()
