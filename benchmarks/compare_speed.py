"""Times Linnet beside llama-bench programs, in alternating runs. docs/performance.md has the method."""

import argparse
import json
import platform
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

PHASES = {"prefill": (512, 0), "decode": (0, 64)}  # Tokens of prompt, and tokens generated.
PEER_TYPES = ("Q4_0", "Q4_K_M", "IQ4_XS")
OURS = "Linnet"


@dataclass(frozen=True)
class Setting:
    gguf: Path
    flash_attention: bool

    def __str__(self) -> str:
        return f"{self.gguf.name}, flash attention {'on' if self.flash_attention else 'off'}"


def run_json(command: list[str]) -> Any:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr[-2000:]}")
    start = min(at for at in (done.stdout.find("["), done.stdout.find("{")) if at >= 0)
    return json.JSONDecoder().raw_decode(done.stdout[start:])[0]


def repeats(phase: str) -> str:
    return "1" if phase == "prefill" else "2"


def time_ours(command: list[str], model: Path, phase: str, threads: int) -> float:
    prompt, generate = PHASES[phase]
    sizes = ["--prompt", str(prompt), "--generate", str(generate), "--repeat", repeats(phase), "--rates-only"]
    report = run_json(
        [command[0], "bench", str(model), *command[1:], *sizes, "--threads", str(threads), "--json"]
    )
    return float(report[f"{phase}_tps"])


def time_peer(command: list[str], setting: Setting, phase: str, threads: int) -> float:
    prompt, generate = PHASES[phase]
    sizes = ["-p", str(prompt), "-n", str(generate), "-r", repeats(phase), "-t", str(threads)]
    choice = ["-m", str(setting.gguf), "-fa", str(int(setting.flash_attention))]
    return float(run_json([*command, *choice, *sizes, "-o", "json"])[0]["avg_ts"])


def summary(samples: list[float]) -> dict[str, Any]:
    return {
        "median": statistics.median(samples),
        "min": min(samples),
        "max": max(samples),
        "samples": samples,
    }


def compare_phase(args: argparse.Namespace, model: Path, prefix: str, phase: str) -> dict[str, Any]:
    settings = [
        Setting(Path(f"{prefix}{kind}.gguf"), flash) for kind in args.types for flash in (True, False)
    ]
    timers: dict[tuple[str, str], Callable[[], float]] = {
        (OURS, model.name): partial(time_ours, shlex.split(args.linnet), model, phase, args.threads)
    }
    scouted = {}
    for name, command in args.peer:
        timer = {
            str(one): partial(time_peer, shlex.split(command), one, phase, args.threads) for one in settings
        }
        scouted[name] = rates = {setting: run() for setting, run in timer.items()}
        # One noisy reading must not cost a peer its best setting, so its two best both run every round.
        for setting in sorted(rates, key=lambda one: -rates[one])[:2]:
            timers[name, setting] = timer[setting]

    samples: dict[tuple[str, str], list[float]] = {key: [] for key in timers}
    for round_number in range(args.rounds):
        for key in list(timers)[:: -1 if round_number % 2 else 1]:
            samples[key].append(timers[key]())

    engines: dict[str, dict[str, Any]] = {}
    for (name, setting), values in sorted(samples.items(), key=lambda item: statistics.median(item[1])):
        engines[name] = {"setting": setting, **summary(values)}
    fastest_peer = max(engine["median"] for name, engine in engines.items() if name != OURS)
    return {"engines": engines, "ratio": engines[OURS]["median"] / fastest_peer, "scouted": scouted}


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    names = (
        [line for line in info.read_text().splitlines() if line.startswith("model name")]
        if info.exists()
        else []
    )
    return names[0].partition(": ")[2] if names else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--linnet", default="build/release/bin/linnet", help="the program, and any flags for bench"
    )
    parser.add_argument(
        "--model",
        nargs=3,
        action="append",
        required=True,
        metavar=("LABEL", "FILE", "GGUF_PREFIX"),
        help="a .linnet file, and what comes before Q4_0.gguf in the names of the peers' files",
    )
    parser.add_argument(
        "--peer",
        nargs=2,
        action="append",
        required=True,
        metavar=("NAME", "COMMAND"),
        help="the path of a llama-bench, and any flags for it",
    )
    parser.add_argument("--types", nargs="+", default=PEER_TYPES)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", type=Path, help="where to write every sample")
    args = parser.parse_args()

    report: dict[str, Any] = {"cpu": cpu_name(), "threads": args.threads, "models": {}}
    for label, model, prefix in args.model:
        for phase in PHASES:
            result = report["models"].setdefault(label, {})[phase] = compare_phase(
                args, Path(model), prefix, phase
            )
            print(f"{label} {phase}: {result['ratio']:.2f} times the fastest peer")
            for name, engine in result["engines"].items():
                spread = f"{engine['min']:.1f} to {engine['max']:.1f}"
                print(
                    f"  {name:14} {engine['median']:8.1f} tokens/s ({spread}; {engine['setting']})",
                    flush=True,
                )
    if args.json:
        args.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
