"""Times Linnet and llama.cpp from launch to the first token. docs/performance.md has the method."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rounds import OURS, PEER_TYPES, alternate, cpu_name, spread, summary

PROMPT = "Here is a short answer to the question of why the sky is"
CONTEXT = 512  # llama.cpp clears its whole cache as it starts, so a small one is kind to it.
STARTS = {
    "warm": "the file is in the page cache, and Linnet has its receipt",
    "first": "the file is in the page cache, as after a download, and Linnet hashes it",
    "cold": "the file is read from storage, and Linnet hashes it",
}


def milliseconds_to_first_byte(arguments: list[Any]) -> float:
    command = [str(argument) for argument in arguments]
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as process:
        assert process.stdout
        first = process.stdout.read(1)
        elapsed = time.perf_counter() - started
        process.stdout.read()
    if process.returncode != 0 or not first:
        sys.exit(f"{shlex.join(command)} failed")
    return 1000 * elapsed


def set_page_cache(path: Path, cached: bool) -> None:
    with path.open("rb", buffering=0) as file:
        if not cached:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        while cached and file.read(1 << 24):
            pass


def time_ours(args: argparse.Namespace, start: str) -> float:
    if start != "warm":
        shutil.rmtree(args.home / "receipts", ignore_errors=True)
    set_page_cache(args.model, start != "cold")
    sizes = ["--max-tokens", 1, "--context", CONTEXT, "--threads", args.threads]
    return milliseconds_to_first_byte([args.linnet, "run", args.model, PROMPT, "--raw", *sizes])


def time_peer(args: argparse.Namespace, start: str, gguf: Path, flags: list[str]) -> float:
    set_page_cache(gguf, start != "cold")
    sizes = ["-n", 1, "-c", CONTEXT, "-t", args.threads]
    lean = ["-no-cnv", "--no-display-prompt", "--no-warmup", "--fit", "off"]
    return milliseconds_to_first_byte([args.peer, "-m", gguf, "-p", PROMPT, *sizes, *lean, *flags])


def compare(args: argparse.Namespace, start: str) -> dict[str, Any]:
    timers: dict[str, Callable[[], float]] = {OURS: partial(time_ours, args, start)}
    for kind in args.types:
        for flags in ([], ["--no-repack"]):
            timer = partial(time_peer, args, start, Path(f"{args.gguf_prefix}{kind}.gguf"), flags)
            timers[" ".join([kind, *flags])] = timer
    timers[OURS]()  # Leaves a receipt.
    return {name: summary(samples) for name, samples in alternate(timers, args.rounds).items()}


def main() -> None:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", type=Path, help="a .linnet file")
    add("gguf_prefix", help="what comes before Q4_0.gguf in the names of the peer's files")
    add("--peer", required=True, help="the path of llama-completion")
    add("--linnet", default="build/release/bin/linnet", help="the program")
    add("--types", nargs="+", default=PEER_TYPES)
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=5)
    add("--json", type=Path, help="where to write every sample")
    parser.set_defaults(home=Path(os.environ.get("LINNET_HOME") or data / "linnet"))
    args = parser.parse_args()

    report: dict[str, Any] = {"cpu": cpu_name(), "threads": args.threads, "model": args.model.name}
    for start, meaning in STARTS.items():
        report[start] = compare(args, start)
        print(f"{start}: {meaning}")
        for name, result in report[start].items():
            print(f"  {name:20}{spread(result)} ms", flush=True)
    if args.json:
        args.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
