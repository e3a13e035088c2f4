"""Compiles a tiny model in many ways, and measures the results against transformers."""

import json
from pathlib import Path

import numpy as np
import torch
from cli_support import Linnet
from tiny_llama import TinyLlama, load_reference, logits_of
from transformers import AutoTokenizer

HELD_OUT = Path(__file__).resolve().parents[2] / "src/compiler/calibration/held_out.jsonl"
SAMPLE_TOKENS = 512  # The compiler cuts longer texts into samples of this length.
SHAPE = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4}


def divergences(reference, logits):
    """KL(reference || logits) at each position."""
    expected, actual = (torch.tensor(rows).double().log_softmax(-1) for rows in (reference, logits))
    return (expected.exp() * (expected - actual)).sum(-1).numpy()


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def saved_variants(text):
    """The bytes that different editors would save."""
    windows = text.replace("\n", "\r\n")
    return [text.encode("utf-8-sig"), windows.encode("utf-16"), ("\ufeff" + windows).encode("utf-16-be")]


class Workbench:
    def __init__(self, build, runtime, folder):
        folder.mkdir()
        self.cli, self.runtime, self.folder = Linnet(build, folder / "home"), runtime, folder
        self.llama = TinyLlama(**SHAPE)
        self.llama.tensors["lm_head.weight"] *= 3  # Sharper predictions, which few bits can damage.
        self.llama.tensors["model.embed_tokens.weight"] /= 8  # Lets the layers count, as in a real model.
        self.source = self.llama.write(folder / "source")
        self.reference = load_reference(self.source)
        self.tokenizer = AutoTokenizer.from_pretrained(self.source)
        self.compiled = {}

    def arguments(self, output, *flags, source=None):
        # One thread, because so small a model gains nothing from more.
        return ("compile", source or self.source, "-o", output, "--threads", 1, *flags)

    def compile(self, *flags):
        """The file, and the command's standard output and error. The same flags compile only once."""
        if flags not in self.compiled:
            output = self.folder / f"{len(self.compiled)}.linnet"
            self.compiled[flags] = (output, *self.cli.run(*self.arguments(output, *flags)))
        return self.compiled[flags]

    def file(self, *flags):
        return self.compile(*flags)[0]

    def refusal(self, *flags, status):
        output = self.folder / "refused.linnet"
        message = self.cli.refusal(*self.arguments(output, *flags), status=status)
        assert not list(self.folder.glob("*refused*"))
        return message

    def held_out(self, tokens):
        samples = []
        for record in map(json.loads, HELD_OUT.read_text().strip().split("\n")):
            text = record.get("text") or self.tokenizer.apply_chat_template(
                record["messages"], tokenize=False
            )
            ids = self.tokenizer.encode(text)[: tokens - sum(map(len, samples))]
            samples += [ids[start : start + SAMPLE_TOKENS] for start in range(0, len(ids), SAMPLE_TOKENS)]
        return samples

    def measure(self, file, tokens=256, **options):
        """The mean KL and the top-1 agreement on the start of the compiler's held-out text."""
        session, samples = self.runtime.open(file, **options), self.held_out(tokens)
        expected = np.concatenate([logits_of(self.reference, sample) for sample in samples])
        actual = np.concatenate([session.logits(sample) for sample in samples])
        return divergences(expected, actual).mean(), (expected.argmax(-1) == actual.argmax(-1)).mean()
