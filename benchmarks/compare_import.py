"""Imports quantised GGUF files, and compares each result with its source: size, KL and speed.

The KL is from the file's own dequantised weights, run by transformers in float32, to Linnet as a user runs it
but for an f16 cache. Texts are scored as in compare_quality.py. Speeds are taken in turn with llama-bench on
the same GGUF file, as in compare_speed.py. Whatever is not asked for is kept from the results' file.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from compare_quality import WINDOW, Text, score
from compare_speed import PHASES, Peer, Timer, bench, time_ours
from gguf_weights import GgufWeights
from quality_results import PEER
from rounds import OURS, alternate, cpu_name, require_files, run_json, set_page_cache, spread, summary
from tokenizers import Tokenizer


def measure_quality(args: argparse.Namespace, weights: GgufWeights, model: Path) -> dict[str, Any]:
    from float_model import FloatModel  # Takes seconds, and timing can do without it.

    text = Text.read(args.text, Tokenizer.from_file(str(args.source / "tokenizer.json")), args.windows)
    oracle = FloatModel(args.source, args.threads)
    oracle.replace_weights(weights)
    reference = np.concatenate(
        [
            (rows - rows.max(axis=1, keepdims=True)).astype(np.float16)
            for rows in oracle.logits(text.windows())
        ]
    )
    excerpt, saved = model.with_suffix(".txt"), model.with_suffix(".npy")
    excerpt.write_text(text.excerpt, "utf-8")
    sizes = ["--window", WINDOW, "--windows", args.windows, "--threads", args.threads]
    flags = ["--text", excerpt, "--cache", "f16", "--save-logits", saved, *sizes, "--json"]
    run_json([args.linnet, "eval", model, *flags])
    return {"text": text.name, **score(reference, [np.load(saved)])}


def measure_phase(args: argparse.Namespace, gguf: Path, model: Path, phase: str) -> dict[str, Any]:
    """A short trial decides whether the peer uses flash attention."""
    work = PHASES[phase]
    settings = [Peer(PEER, args.peer, gguf, flash, "f16") for flash in (True, False)]
    peer = max(settings, key=lambda setting: setting.time(work.shortened(), args.threads))
    timers: dict[str, Timer] = {
        OURS: partial(time_ours, args.linnet, model, work, args.threads),
        PEER: partial(peer.time, work, args.threads),
    }
    engines = {name: summary(rates) for name, rates in alternate(timers, args.rounds).items()}
    for name, rates in engines.items():
        print(f"  {phase:8}{spread(rates)} tokens/s: {name}", flush=True)
    ratio = round(engines[OURS]["median"] / engines[PEER]["median"], 3)
    return {"engines": engines, "peer_setting": peer.setting, "ratio": ratio}


def measure(args: argparse.Namespace, weights: GgufWeights, model: Path) -> dict[str, Any]:
    run_json([args.linnet, "compile", weights.path, "-o", model, "--json"])
    sizes = {"source_bytes": weights.path.stat().st_size, "bytes": model.stat().st_size}
    result: dict[str, Any] = {**sizes, "size_ratio": round(sizes["bytes"] / sizes["source_bytes"], 4)}
    print(f"{weights.path.name}: {result['size_ratio']:.3f} times its source's size", flush=True)
    if args.source:
        result["quality"] = measure_quality(args, weights, model)
        print(f"  KL {result['quality']['kl']:.5f} on {result['quality']['tokens']} tokens", flush=True)
    if args.peer:
        for path in (model, weights.path):
            set_page_cache(path, False)  # How a file was written decides whether it gets huge pages.
        kernels = bench(args.linnet, model, PHASES["decode"].shortened(), args.threads)["kernels"]
        result["machine"] = {"cpu": cpu_name(), "kernels": kernels, "threads": args.threads}
        result |= {phase: measure_phase(args, weights.path, model, phase) for phase in args.phases}
    return result


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("label", help="the model's name in the results")
    add("files", nargs="+", type=Path, metavar="GGUF")
    add("--source", type=Path, help="measure KL, with the configuration and tokenizer in this folder")
    add("--text", type=Path, default=Path(__file__).parent / "texts" / "chat_and_code.txt")
    add("--windows", type=int, default=4)
    add("--peer", metavar="COMMAND", help="measure speed beside this llama-bench")
    add("--phases", nargs="+", choices=PHASES, default=list(PHASES))
    add("--linnet", default="build/release/bin/linnet")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=3)
    add("--json", type=Path, help="where to write every sample")
    options = parser.parse_args()
    if min(options.rounds, options.windows) < 1:
        parser.error("--rounds and --windows must be at least 1")
    require_files(parser, [*options.files, options.text])
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")
    return options


def main() -> None:
    args = parse_options()
    for path in args.files:
        weights = GgufWeights(path)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # Both engines read the same disk.
            result = measure(args, weights, Path(folder) / "model.linnet")
        if args.json:
            report = json.loads(args.json.read_text()) if args.json.exists() else {}
            report.setdefault(args.label, {}).setdefault(weights.type_name, {}).update(result)
            args.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
