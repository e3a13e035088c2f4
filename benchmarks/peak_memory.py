"""Fills the context that a budget allows, and sets the kernel's peak resident count beside `fit`'s figure."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from rounds import run_json

MIB = 1 << 20
ANSWER_TOKENS = 64


def text_of_length(options: argparse.Namespace, tokens: int) -> bytes:
    """The longest start of the text that has at most this many tokens."""
    text = options.text.read_text()
    fits, too_long = 0, min(len(text), 8 * tokens) + 1
    while too_long - fits > 1:
        middle = (fits + too_long) // 2
        count = len(run_json([options.linnet, "tokenize", options.model, "--json"], text[:middle])["tokens"])
        fits, too_long = (middle, too_long) if count <= tokens else (fits, middle)
    return str(text[:fits]).encode()


def measure(options: argparse.Namespace, flags: list[str]) -> None:
    fit = run_json([options.linnet, "fit", options.model, *flags, "--json"])
    prompt = text_of_length(options, fit["context"] - ANSWER_TOKENS)
    endless = [
        f"--logit-bias={end}=-inf"
        for end in run_json([options.linnet, "show", options.model, "--json"])["end_tokens"]
    ]
    command = [options.linnet, "run", options.model, "--raw", "--json", *endless, *flags]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        assert run.stdin and run.stdout
        run.stdin.write(prompt)
        run.stdin.close()
        output = run.stdout.read()
        _, status, usage = os.wait4(run.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    answer, peak = json.loads(output), usage.ru_maxrss * 1024
    held = answer["prompt_tokens"] + len(answer["tokens"]) - 1
    rates = answer["prefill_tps"], answer["decode_tps"]
    print(
        f"{' '.join(flags)}: {held} of {fit['context']} tokens, {fit['cache']} cache;"
        f" fit {fit['peak_bytes'] / MIB:.1f} MiB, peak {peak / MIB:.1f} MiB,"
        f" ratio {fit['peak_bytes'] / peak:.3f}; {rates[0]:.0f} and {rates[1]:.1f} tokens/s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument(
        "settings", nargs="+", help="each is the flags of one run, as '--memory 1G --cache auto'"
    )
    parser.add_argument("--text", type=Path, required=True)
    parser.add_argument("--linnet", default="build/release/bin/linnet")
    options = parser.parse_args()
    for flags in options.settings:
        measure(options, flags.split())


if __name__ == "__main__":
    main()
