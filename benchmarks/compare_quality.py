"""Scores .linnet and GGUF files against their float source, all by one method.

Each text is cut into consecutive windows of 512 tokens, with no special token, and each window starts from an
empty cache. The scores are the mean KL(source || model) and the top-1 agreement, over all positions.
The source runs in transformers in float32. A .linnet file runs in Linnet, as it does for a user. A GGUF file
is dequantised into the transformers model, which spares it the rounding of llama.cpp's activations.

The source's logits are cached as float16, less each row's maximum: 0.8 GB for 16 windows of a vocabulary of
49,152. That rounding adds about 2e-7 to a KL, and leaves the top token as it was.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import quality_results
from numpy.typing import NDArray
from quality_results import OURS, PEER, Row, Score
from tokenizers import Tokenizer

if TYPE_CHECKING:
    from float_model import FloatModel

ROOT = Path(__file__).resolve().parents[1]
WINDOW = 512
ROWS_AT_ONCE = 4  # Few enough to stay in the CPU's cache.
MOST_CHARACTERS_PER_TOKEN = 16  # On average. Spares tokenising all of a long text.
KL_BASELINES, SIZE_BASELINE = ("IQ4_XS", "Q4_K_M"), "Q4_0"


@dataclass(frozen=True)
class Text:
    name: str
    excerpt: str
    tokens: list[int]

    @classmethod
    def read(cls, path: Path, tokenizer: Tokenizer, windows: int) -> "Text":
        excerpt = path.read_text("utf-8-sig")[: windows * WINDOW * MOST_CHARACTERS_PER_TOKEN]
        tokens = tokenizer.encode(excerpt, add_special_tokens=False).ids[: windows * WINDOW]
        if len(tokens) < 2:
            sys.exit(f"{path} is too short to score")
        return cls(path.name.split(".")[0], excerpt, tokens)

    def windows(self) -> list[list[int]]:
        return [self.tokens[start : start + WINDOW] for start in range(0, len(self.tokens), WINDOW)]


def score(reference: NDArray[np.float16], logits: Iterable[NDArray[np.float32]]) -> Score:
    """`logits` gives the rows in order, in blocks of any size."""
    kl, agreements, done = 0.0, 0, 0
    for block in logits:
        for first in range(0, len(block), ROWS_AT_ONCE):
            model = block[first : first + ROWS_AT_ONCE]
            model = model - model.max(axis=1, keepdims=True)
            source = reference[done : done + len(model)].astype(np.float32)
            weights = np.exp(source)
            total = weights.sum(axis=1)
            gaps = (weights * (source - model)).sum(axis=1) / total
            kl += float((gaps + np.log(np.exp(model).sum(axis=1) / total)).sum())
            agreements += int((source.argmax(axis=1) == model.argmax(axis=1)).sum())
            done += len(model)
    return {"kl": float(f"{kl / done:.5g}"), "top1": round(agreements / done, 5), "tokens": done}


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        tokenizer = Tokenizer.from_file(str(options.source / "tokenizer.json"))
        tokenizer.encode_special_tokens = True  # Their spellings stay text.
        tokenizer.no_truncation()
        self.texts = [Text.read(path, tokenizer, options.windows) for path in options.text]
        options.cache.mkdir(parents=True, exist_ok=True)
        # All of them now, because a GGUF file overwrites the source's weights.
        self.references = {text.name: self.reference(text) for text in self.texts}

    @cached_property
    def float_model(self) -> "FloatModel":
        from float_model import FloatModel  # Takes seconds, and .linnet files can do without it.

        return FloatModel(self.options.source, self.options.threads)

    def reference(self, text: Text) -> NDArray[np.float16]:
        files = [self.options.source / "config.json", *sorted(self.options.source.glob("*.safetensors"))]
        identity = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        key = hashlib.sha256(json.dumps([identity, WINDOW, text.tokens]).encode()).hexdigest()[:16]
        path = self.options.cache / f"{self.options.source.name}-{text.name}-{key}.f16"
        if not path.exists():
            print(f"running the source on {text.name}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=self.options.cache) as folder:
                with (partial := Path(folder) / "logits").open("wb") as file:
                    for logits in self.float_model.logits(text.windows()):
                        (logits - logits.max(axis=1, keepdims=True)).astype(np.float16).tofile(file)
                partial.replace(path)
        return np.asarray(np.memmap(path, np.float16, "r")).reshape(len(text.tokens), -1)

    def linnet(self, *arguments: object, stdin: str = "") -> Any:
        command = [str(part) for part in (self.options.linnet, *arguments, "--json")]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=False)
        if done.returncode != 0:
            sys.exit(f"{shlex.join(command)} failed:\n{done.stderr[-2000:]}")
        return json.loads(done.stdout)

    def score_linnet(self, path: Path, text: Text) -> Score:
        if self.linnet("tokenize", path, stdin=text.excerpt)["tokens"][: len(text.tokens)] != text.tokens:
            sys.exit(f"{path} and the source tokenise {text.name} differently")
        with tempfile.TemporaryDirectory(dir=self.options.cache) as folder:
            excerpt, saved = Path(folder) / "text", Path(folder) / "logits.npy"
            excerpt.write_text(text.excerpt, "utf-8")
            sizes = ("--window", WINDOW, "--windows", self.options.windows, "--threads", self.options.threads)
            self.linnet("eval", path, "--text", excerpt, "--cache", "f16", "--save-logits", saved, *sizes)
            return score(self.references[text.name], [np.asarray(np.load(saved, mmap_mode="r"))])

    def row(self, label: str, path: Path) -> Row:
        if path.suffix == ".gguf":
            from gguf_weights import GgufWeights

            weights = GgufWeights(path)
            engine, type_name, bits = PEER, weights.type_name, weights.layer_bits
            self.float_model.replace_weights(weights)
            scores = {
                text.name: score(self.references[text.name], self.float_model.logits(text.windows()))
                for text in self.texts
            }
        else:
            shown = self.linnet("show", path)
            engine, type_name, bits = OURS, shown["weights"], shown["body_bits_per_weight"]
            scores = {text.name: self.score_linnet(path, text) for text in self.texts}
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {
            "model": self.options.model,
            "label": label or type_name,
            "engine": engine,
            "sha256": digest,
            "file_bytes": path.stat().st_size,
            "layer_bits": round(bits, 4),
            "scores": scores,
        }


def print_table(rows: list[Row], text: str) -> None:
    by_label = {row["label"]: row for row in rows if text in row["scores"]}
    sized = next((row for row in rows if row["label"] == SIZE_BASELINE), None)
    ratio_titles = "".join(f"{'/' + label:>9}" for label in KL_BASELINES)
    size_titles = f"{'bits':>6}{'MiB':>8}{'/' + SIZE_BASELINE:>7}"
    print(f"{text:<30}{size_titles}{'tokens':>8}{'top-1':>7}{'KL':>9}{ratio_titles}")
    for row in sorted(by_label.values(), key=lambda row: row["layer_bits"]):
        ours = row["scores"][text]
        line = (
            f"{row['engine']:<10}{row['label']:<20}{row['layer_bits']:6.2f}{row['file_bytes'] / 2**20:8.1f}"
        )
        line += f"{row['file_bytes'] / sized['file_bytes']:7.3f}" if sized else f"{'-':>7}"
        line += f"{ours['tokens']:8}{ours['top1']:7.1%}{ours['kl']:9.5f}"
        for label in KL_BASELINES:
            theirs = by_label[label]["scores"][text] if label in by_label else None
            comparable = theirs and theirs["tokens"] == ours["tokens"]
            line += f"{ours['kl'] / theirs['kl']:9.3f}" if theirs and comparable else f"{'-':>9}"
        print(line)


def labelled_file(argument: str) -> tuple[str, Path]:
    label, _, path = ("", "", argument) if Path(argument).is_file() else argument.partition("=")
    if not Path(path).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {path or argument}")
    return label, Path(path)


def parse_options() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "linnet-quality"
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    label_help = "the label is the file's type unless given, as in 'q4 --thorough=model.linnet'"
    add("files", nargs="*", type=labelled_file, metavar="[LABEL=]FILE", help=label_help)
    add("--source", type=Path, required=True, help="the float model, a folder in Hugging Face's layout")
    add("--model", help="its name in the results (default: the folder's)")
    add("--text", type=Path, action="append", required=True, help="may be repeated")
    add("--windows", type=int, default=16, help="the most for each text (default: 16)")
    add("--threads", type=int, default=0, help="0: let each engine choose")
    add("--linnet", type=Path, default=ROOT / "build/release/bin/linnet", help="the program")
    add("--cache", type=Path, default=cache, help=f"for the source's logits (default: {cache})")
    add("--results", type=Path, default=quality_results.DEFAULT_PATH, help="the JSON file to merge into")
    options = parser.parse_intermixed_args()
    for path in (options.source / "config.json", options.source / "tokenizer.json", *options.text):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    if options.windows < 1:
        parser.error("--windows must be at least 1")
    if len({path.name.split(".")[0] for path in options.text}) < len(options.text):
        parser.error("two texts have the same name")
    options.model = options.model or options.source.resolve().name
    return options


def main() -> None:
    options = parse_options()
    comparison = Comparison(options)
    labels = set()
    for label, path in options.files:
        print(f"scoring {path.name}", file=sys.stderr)
        row = comparison.row(label, path)
        if row["label"] in labels:
            sys.exit(f"two files are labelled {row['label']}; give {path} a label with LABEL=FILE")
        labels.add(row["label"])
        quality_results.merge(options.results, row)
    rows = quality_results.load(options.results) if options.results.exists() else []
    for text in comparison.texts:
        print(f"\n{options.model}")
        print_table([row for row in rows if row["model"] == options.model], text.name)


if __name__ == "__main__":
    main()
