"""Times compiling JSON Schemas and their token masks, in Linnet and in llguidance."""

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

from bfcl import read_bfcl
from llguidance import LLMatcher, LLTokenizer
from rounds import OURS, require_files, run_json, spread, summary

Times = dict[str, list[float]]


def first_answer(choices: Any) -> Any:
    """Each of its members lists the accepted values, with "" for leaving it out."""
    if isinstance(choices, list):
        return [first_answer(one) for one in choices]
    if isinstance(choices, dict):
        return {key: first_answer(values[0]) for key, values in choices.items() if values and values[0] != ""}
    return choices


def read_cases(folder: Path, tokenizer: LLTokenizer) -> list[dict[str, Any]]:
    """Leaves out the answers that llguidance finds not to meet their own schema."""
    cases = []
    for _, tool, accepted in read_bfcl(folder):
        schema, arguments = tool["parameters"], first_answer(accepted)
        text = json.dumps({name: arguments[name] for name in schema["properties"] if name in arguments})
        case: dict[str, Any] = {"schema": json.dumps(schema), "tokens": tokenizer.tokenize_str(text)}
        matcher = LLMatcher(tokenizer, LLMatcher.grammar_from_json_schema(case["schema"]), log_level=0)
        if matcher.consume_tokens(case["tokens"]):
            cases.append(case)
    return cases


def time_llguidance(cases: list[dict[str, Any]], tokenizer: LLTokenizer) -> Times:
    times: Times = {"compile_ms": [], "mask_us": []}
    for case in cases:
        start = time.perf_counter()
        matcher = LLMatcher(tokenizer, LLMatcher.grammar_from_json_schema(case["schema"]))
        times["compile_ms"].append(1e3 * (time.perf_counter() - start))
        for token in case["tokens"]:
            start = time.perf_counter()
            matcher.compute_bitmask()
            times["mask_us"].append(1e6 * (time.perf_counter() - start))
            matcher.consume_token(token)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer", type=Path, help="a tokenizer.json")
    parser.add_argument("calls", type=Path, help="a folder with BFCL's questions.jsonl and answers.jsonl")
    parser.add_argument("--program", type=Path, default=Path("build/release/bin/mask_times"))
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    require_files(parser, [args.tokenizer, args.program, args.calls / "questions.jsonl"])

    tokenizer = LLTokenizer(args.tokenizer.read_text())
    ids = range(tokenizer.vocab_size)
    pieces = ["" if tokenizer.is_special_token(id) else tokenizer.decode_bytes([id]).hex() for id in ids]
    cases = read_cases(args.calls, tokenizer)
    request = json.dumps({"pieces": pieces, "cases": cases})
    runs: dict[str, list[Any]] = {OURS: [], "llguidance": []}
    for number in range(args.rounds):
        for name in list(runs)[:: -1 if number % 2 else 1]:
            runs[name].append(
                run_json([args.program], request) if name == OURS else time_llguidance(cases, tokenizer)
            )

    print(f"{len(pieces)} tokens, {len(cases)} schemas, {len(runs[OURS][0]['mask_us'])} masks")
    print(f"{OURS:10} vocabulary_ms  {spread(summary([run['vocabulary_ms'] for run in runs[OURS]]))}")
    for name, rounds in runs.items():
        for what in ("compile_ms", "mask_us"):
            for percentile in (50, 99):
                values = [statistics.quantiles(run[what], n=100)[percentile - 1] for run in rounds]
                print(f"{name:10} {what:10} p{percentile} {spread(summary(values))}")


if __name__ == "__main__":
    main()
