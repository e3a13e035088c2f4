"""What each cache type costs in KL, and in recall of planted facts. docs/memory.md has the method."""

import argparse
import json
import random
import tempfile
from pathlib import Path

import numpy as np
import torch
from float_model import FloatModel
from rounds import run_json
from transformers import AutoTokenizer

TYPES = ("f16", "q8", "k4v4", "k4v3", "k3v3", "k3v2", "k2v2", "turbo3", "qjl3", "polar")
WINDOW, SCORED = 2048, 1024
HAYSTACK_TOKENS = 7000
SUBJECTS = (
    "the code of the garden gate",
    "the weight of the blue whale model",
    "Greta's locker number",
    "the price of the violin",
    "the length of the secret tunnel",
    "the password of the library",
    "the number of the winning ticket",
    "the height of the glass tower",
    "the age of the oldest oak",
    "Hugo's lucky number",
    "the size of the stamp collection",
    "the depth of the hidden well",
)


def report_divergence(options: argparse.Namespace, scratch: Path) -> None:
    text = options.text.read_text()[: 20 * WINDOW]
    tokens = AutoTokenizer.from_pretrained(options.source).encode(
        text, add_special_tokens=False, verbose=False
    )[:WINDOW]
    exact = next(FloatModel(options.source, options.threads).logits([tokens]))
    expected = torch.from_numpy(exact[-SCORED:]).log_softmax(-1)
    saved = scratch / "logits.npy"
    for kind in options.types:
        flags = ["--window", WINDOW, "--windows", 1, "--cache", kind, "--threads", options.threads, "--json"]
        run_json(
            [options.linnet, "eval", options.model, "--text", options.text, "--save-logits", saved, *flags]
        )
        found = torch.from_numpy(np.load(saved)[-SCORED:]).log_softmax(-1)
        divergence = float((expected.exp() * (expected - found)).sum(-1).mean())
        same = float((expected.argmax(-1) == found.argmax(-1)).float().mean())
        print(f"{kind:8}KL {divergence:.5f}  same top token {same:.1%}", flush=True)


def recall_tasks(options: argparse.Namespace) -> list[dict[str, str]]:
    """Each haystack is cut into as many parts as there are subjects, and some parts begin with a fact."""
    tokenizer = AutoTokenizer.from_pretrained(options.source)
    tokens = tokenizer.encode(options.text.read_text(), add_special_tokens=False, verbose=False)
    step, chance, tasks = HAYSTACK_TOKENS // len(SUBJECTS), random.Random(0), []
    for turn in range(options.haystacks):
        numbers = {one: str(chance.randrange(1000, 10_000)) for one in chance.sample(SUBJECTS, len(SUBJECTS))}
        haystack, planted = "", []
        for index, (subject, number) in enumerate(numbers.items()):
            if (index - turn) % len(SUBJECTS) < options.facts:
                haystack += f"\nRemember that {subject} is {number}.\n"
                planted.append(subject)
            haystack += tokenizer.decode(tokens[turn * HAYSTACK_TOKENS + index * step :][:step])
        ask = "\n\nQuestion: What is {0}?\nAnswer: I remember that {0} is"
        tasks += [{"prompt": haystack + ask.format(one), "answer": numbers[one]} for one in planted]
    return tasks


def report_recall(options: argparse.Namespace, scratch: Path) -> None:
    tasks = recall_tasks(options)
    path = scratch / "tasks.jsonl"
    path.write_text("".join(json.dumps(task) + "\n" for task in tasks))
    for kind in options.types:
        flags = ["--raw", "--max-tokens", 8, "--context", 8192, "--cache", kind, "--threads", options.threads]
        report = run_json([options.linnet, "eval", options.model, "--tasks", path, *flags, "--json"])
        print(f"{kind:8}recalled {round(report['accuracy'] * len(tasks))} of {len(tasks)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("measure", choices=("kl", "recall"))
    add("model", type=Path, help="a .linnet file; for KL, one with f32 weights")
    add("--source", type=Path, required=True, help="the folder that it was compiled from")
    add("--text", type=Path, required=True)
    add("--types", nargs="+", default=TYPES)
    add("--haystacks", type=int, default=12)
    add("--facts", type=int, default=1, help="in each haystack, up to 12; several compete, which is harder")
    add("--threads", type=int, default=2)
    add("--linnet", default="build/release/bin/linnet")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (report_divergence if options.measure == "kl" else report_recall)(options, Path(scratch))


if __name__ == "__main__":
    main()
