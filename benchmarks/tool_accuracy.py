"""Scores models' tool calls on BFCL's simple cases, through `linnet run`."""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from bfcl import read_bfcl
from jsonschema import Draft202012Validator
from rounds import require_files, run_json


def is_accepted(value: Any, wanted: Any) -> bool:
    """As in BFCL, strings are compared without case, spaces and some punctuation."""
    if isinstance(wanted, dict):
        return (
            isinstance(value, dict)
            and value.keys() <= wanted.keys()
            and all(
                any(is_accepted(value[key], one) for one in choices) if key in value else "" in choices
                for key, choices in wanted.items()
            )
        )
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(is_accepted, value, wanted))
    if isinstance(wanted, str) and isinstance(value, str):
        return (
            len({re.sub(r"[ ,./_*^-]", "", text).lower().replace("'", '"') for text in (value, wanted)}) == 1
        )
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)


def verdict(answer: Any, tool: Any, accepted: Any) -> str:
    calls, validator = answer["tool_calls"], Draft202012Validator(tool["parameters"])
    if not calls:
        return "no call"
    if not all(call["name"] == tool["name"] and validator.is_valid(call["arguments"]) for call in calls):
        return "malformed"
    if len(calls) > 1:
        return "several calls"
    return "right" if is_accepted(calls[0]["arguments"], accepted) else "wrong arguments"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", type=Path, help="a folder with BFCL's questions.jsonl and answers.jsonl")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--program", type=Path, default=Path("build/release/bin/linnet"))
    parser.add_argument("--tool-choice", default="auto")
    args = parser.parse_args()
    require_files(parser, [args.program, args.calls / "questions.jsonl", *args.models])

    counts: dict[Path, Counter[str]] = {model: Counter() for model in args.models}
    with tempfile.TemporaryDirectory() as folder:
        tools = Path(folder) / "tools.json"
        for number, (question, tool, accepted) in enumerate(read_bfcl(args.calls), 1):
            tools.write_text(json.dumps([tool]))
            flags = [
                "--tools",
                tools,
                "--tool-choice",
                args.tool_choice,
                "--temperature",
                0,
                "--max-tokens",
                256,
            ]
            for model, count in counts.items():
                answer = run_json([args.program, "run", model, *flags, "--json"], question)
                count[found := verdict(answer, tool, accepted)] += 1
                print(
                    number,
                    model.name,
                    found,
                    json.dumps(answer["tool_calls"] or answer["text"]),
                    file=sys.stderr,
                )
    for model, count in counts.items():
        print(f"{model.name}: " + ", ".join(f"{name} {times}" for name, times in count.most_common()))


if __name__ == "__main__":
    main()
