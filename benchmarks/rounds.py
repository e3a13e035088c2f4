"""What the benchmark scripts share: programs and files, readings taken in turn, and their summary."""

import argparse
import json
import os
import platform
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

OURS = "Linnet"
PEER_TYPES = ("Q4_0", "Q4_K_M", "IQ4_XS")

Key = TypeVar("Key")


def run_json(arguments: list[Any], stdin: str = "") -> Any:
    command = [str(argument) for argument in arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    starts = [at for at in (done.stdout.find("["), done.stdout.find("{")) if at >= 0]
    if done.returncode != 0 or not starts:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr[-2000:]}")
    return json.JSONDecoder().raw_decode(done.stdout[min(starts) :])[0]


def alternate(timers: Mapping[Key, Callable[[], float]], rounds: int) -> dict[Key, list[float]]:
    """One reading from each timer in every round. Every other round runs backwards, which cancels drift."""
    samples: dict[Key, list[float]] = {key: [] for key in timers}
    for number in range(rounds):
        for key in list(timers)[:: -1 if number % 2 else 1]:
            samples[key].append(timers[key]())
    return samples


def summary(samples: list[float]) -> dict[str, Any]:
    kept = [float(f"{sample:.4g}") for sample in samples]
    return {"median": statistics.median(kept), "min": min(kept), "max": max(kept), "samples": kept}


def spread(result: dict[str, Any]) -> str:
    return f"{result['median']:8.1f} ({result['min']:.1f} to {result['max']:.1f})"


def files_of(model: str | Path, prefix: str, types: Iterable[str]) -> list[Path]:
    return [Path(model), *(Path(f"{prefix}{kind}.gguf") for kind in types)]


def require_files(parser: argparse.ArgumentParser, paths: Iterable[Path]) -> None:
    for path in paths:
        if not path.is_file():
            parser.error(f"there is no file {path}")


def set_page_cache(path: Path, cached: bool) -> None:
    with path.open("rb", buffering=0) as file:
        if not cached:
            os.fsync(file.fileno())  # Only clean pages can be dropped.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        while cached and file.read(1 << 24):
            pass


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(": ")[2] for line in lines if "model name" in line), platform.machine())
