"""The simple cases of the Berkeley Function Calling Leaderboard."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PYTHON_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def json_schema(schema: Any) -> Any:
    """It names some types as Python does."""
    if not isinstance(schema, dict):
        return schema
    converted = {key: json_schema(value) for key, value in schema.items() if (key, value) != ("type", "any")}
    if isinstance(kind := converted.get("type"), str):
        converted["type"] = PYTHON_TYPES.get(kind, kind)
    return converted


def read_bfcl(folder: Path) -> Iterator[tuple[str, Any, Any]]:
    """Each question, its tool, and the accepted values of each argument, with "" for leaving it out."""
    questions, answers = (
        map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines())
        for name in ("questions", "answers")
    )
    for question, answer in zip(questions, answers, strict=True):
        (accepted,) = answer["ground_truth"][0].values()
        yield question["question"][0][0]["content"], json_schema(question["function"][0]), accepted
