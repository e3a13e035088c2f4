"""Times llama.cpp with and without its own speculation, on the prompts of `linnet bench-speculation`."""

import argparse
import json
import re
import shlex
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from rounds import cpu_name, require_files
from transformers import AutoTokenizer

# The program needs some kind of speculation. This one never finds a match, and so decodes plainly.
PLAIN = "--spec-type ngram-simple --spec-ngram-simple-size-n 1024"


def decode_rate(args: argparse.Namespace, prompt: str, flags: str) -> float:
    command = [str(args.peer), "-m", str(args.model), "-p", prompt, "--no-escape", "--temp", "0"]
    command += ["-n", str(args.max_tokens), "-t", str(args.threads), "-c", "2048", *shlex.split(flags)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    found = re.search(r"decoded +\d+ tokens in .* speed: +([\d.]+)", done.stdout + done.stderr)
    if done.returncode != 0 or not found:
        sys.exit(f"{args.peer} {flags} failed:\n{done.stderr[-2000:]}")
    return float(found[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", type=Path, help="a GGUF file")
    add("--peer", type=Path, required=True, help="llama-speculative-simple")
    add("--tokenizer", type=Path, required=True, help="a folder with the model's chat template")
    add("--prompts", type=Path, required=True)
    add("--setting", nargs=2, metavar=("NAME", "FLAGS"), action="append", required=True)
    add("--max-tokens", type=int, default=128)
    add("--threads", type=int, default=2)
    args = parser.parse_args()
    require_files(parser, [args.model, args.peer, args.prompts])

    tokenizer = AutoTokenizer.from_pretrained(args.tokenizer)
    settings = {"plain": PLAIN, **dict(args.setting)}
    rates: dict[str, list[float]] = {name: [] for name in settings}
    for number, line in enumerate(args.prompts.read_text().splitlines()):
        record = json.loads(line)
        message = {"role": "user", "content": record.get("prompt") or record["turns"][0]}
        prompt = tokenizer.apply_chat_template([message], tokenize=False, add_generation_prompt=True)
        rate = partial(decode_rate, args, str(prompt))
        for name in list(settings)[:: -1 if number % 2 else 1]:
            rates[name].append(rate(settings[name]))
    plain = statistics.geometric_mean(rates["plain"])
    results = {
        name: {"ratio": round(statistics.geometric_mean(samples) / plain, 3), "decode_tps": samples}
        for name, samples in rates.items()
    }
    print(json.dumps({"cpu": cpu_name(), "settings": results}))


if __name__ == "__main__":
    main()
