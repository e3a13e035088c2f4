"""Decodes for minutes with Linnet and then with llama-bench. docs/devices.md has the method."""

import argparse
import json
import math
import statistics
from pathlib import Path
from typing import Any

from rounds import OURS, cpu_name, require_files, run_json, set_page_cache, spread, summary

TOKENS = 64
WINDOW_SECONDS = 10


def windowed_rates(answer_seconds: list[float]) -> list[float]:
    """The rate in each run of whole answers that fills a window."""
    rates: list[float] = []
    window: list[float] = []
    for seconds in answer_seconds:
        window.append(seconds)
        if sum(window) >= WINDOW_SECONDS:
            rates.append(TOKENS * len(window) / sum(window))
            window = []
    return rates


def steadiness(answer_seconds: list[float]) -> dict[str, Any]:
    rates = windowed_rates(answer_seconds)
    variation = statistics.stdev(rates) / statistics.mean(rates)
    return {"seconds": round(sum(answer_seconds)), "variation": round(variation, 4), **summary(rates)}


def run_ours(args: argparse.Namespace) -> dict[str, Any]:
    flags = ["--minutes", args.minutes, "--prompt", 0, "--generate", TOKENS, "--threads", args.threads]
    samples = run_json([args.linnet, "bench", args.model, *flags, "--json"])["samples"]
    resident = [sample["rss_bytes"] for sample in samples]
    memory = {"first": resident[0], "last": resident[-1], "least": min(resident), "most": max(resident)}
    return steadiness([TOKENS / sample["decode_tps"] for sample in samples]) | {"rss_bytes": memory}


def run_peer(args: argparse.Namespace) -> dict[str, Any]:
    def answers(count: int, flash_attention: int) -> list[float]:
        flags = ["-p", 0, "-n", TOKENS, "-t", args.threads, "-fa", flash_attention, "-r", count, "-o", "json"]
        return [ns / 1e9 for ns in run_json([args.peer, "-m", args.gguf, *flags])[0]["samples_ns"]]

    seconds, flash_attention = min((statistics.median(answers(3, setting)), setting) for setting in (0, 1))
    timed = answers(math.ceil(60 * args.minutes / seconds), flash_attention)
    return steadiness(timed) | {"file": args.gguf.name, "flash_attention": bool(flash_attention)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("gguf", type=Path)
    parser.add_argument("--peer", required=True, help="llama-bench")
    parser.add_argument("--linnet", default="build/release/bin/linnet")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--json", type=Path, help="write every window here")
    args = parser.parse_args()
    require_files(parser, [args.model, args.gguf])
    if args.minutes < 1:
        parser.error("--minutes must be 1 or more")
    for path in (args.model, args.gguf):
        set_page_cache(path, False)
    results = {OURS: run_ours(args), "llama.cpp": run_peer(args)}
    for name, result in results.items():
        varying = f"varying by {result['variation']:.1%} over {result['seconds']} s"
        print(f"{name:<10}{spread(result)} tokens/s, {varying}")
    if args.json:
        args.json.write_text(json.dumps({"cpu": cpu_name(), "model": args.model.name, **results}) + "\n")


if __name__ == "__main__":
    main()
