"""The JSON file that compare_quality.py fills and chart_quality.py draws."""

import fcntl
import json
from pathlib import Path
from typing import TypedDict

DEFAULT_PATH = Path(__file__).resolve().parent / "results" / "quality.json"
OURS, PEER = "Linnet", "llama.cpp"


class Score(TypedDict):
    kl: float
    top1: float
    tokens: int


class Row(TypedDict):
    model: str
    label: str
    engine: str
    sha256: str
    file_bytes: int
    layer_bits: float
    scores: dict[str, Score]  # By the text's name.


def load(path: Path) -> list[Row]:
    rows: list[Row] = json.loads(path.read_text() or "[]")
    return rows


def merge(path: Path, new: Row) -> None:
    """Replaces the row of that model and label. Scores on other texts stay if they are of the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Several models may be scored at once.
        rows = {(row["model"], row["label"]): row for row in load(path)}
        old = rows.get((new["model"], new["label"]))
        if old and old["sha256"] == new["sha256"]:
            new["scores"] = old["scores"] | new["scores"]
        rows[new["model"], new["label"]] = new
        file.truncate(0)
        file.write(json.dumps([rows[key] for key in sorted(rows)], indent=1) + "\n")
