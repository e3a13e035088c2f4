"""`--speculate`, `--draft` and `bench-speculation`."""

import json

import pytest
from cli_support import compiled_once, write_small_source
from tiny_llama import TinyLlama

REPEAT = "Repeat this sentence: The old ferry leaves the harbour at seven and returns before the tide turns."


@pytest.fixture
def cli(build, smollm2, tmp_path_factory):
    return compiled_once(build, smollm2, tmp_path_factory.getbasetemp() / "cli")


@pytest.fixture
def small(cli, smollm2, tmp_path):
    """A source with the model's vocabulary and random weights."""
    return write_small_source(tmp_path / "small", smollm2)


@pytest.mark.parametrize("sampling", [("--temperature", "0"), ("--temperature", "0.7", "--seed", "5")])
def test_each_drafter_gives_the_plain_answer_and_its_counts(cli, small, sampling):
    linnet, model = cli
    ask = ("run", model, REPEAT, "--max-tokens", "20", *sampling)
    plain = linnet.json(*ask, "--speculate", "off")
    assert (plain["drafted_tokens"], plain["accepted_tokens"], plain["tokens_per_pass"]) == (0, 0, 1)

    looked_up = linnet.json(*ask)
    assert looked_up["tokens"] == plain["tokens"]
    assert looked_up["drafted_tokens"] >= looked_up["accepted_tokens"] > 5
    assert looked_up["tokens_per_pass"] > 1.3

    useless = linnet.json(*ask, "--speculate", "draft", "--draft", small, "--draft-depth", "3")
    assert useless["tokens"] == plain["tokens"]
    assert useless["drafted_tokens"] > 20
    assert useless["accepted_tokens"] == 0


def test_the_drafter_is_within_the_fit_and_the_peak(cli, small, tmp_path):
    linnet, model = cli
    draft = tmp_path / "draft.linnet"
    size = linnet.json("compile", small, "-o", draft, "--weights", "f32")["file_bytes"]
    flags = ("--context", "64", "--draft", draft, "--draft-depth", "7")
    fit = linnet.json("fit", model, *flags)
    assert fit["draft_bytes"] > 0.8 * size
    assert fit["peak_bytes"] - linnet.json("fit", model, *flags[:2])["peak_bytes"] > 0.8 * size
    assert linnet.json("run", model, REPEAT, *flags)["peak_rss_bytes"] <= fit["peak_bytes"]
    message = linnet.refusal("run", model, REPEAT, *flags, "--memory", fit["peak_bytes"] - size // 2)
    assert "no draft model" in message


def test_a_drafter_too_large_to_pay_gets_a_warning(cli, small):
    linnet, model = cli
    ask = ("run", model, "Hi", "--max-tokens", "2", "--draft")
    assert "reads 100% as many weights" in linnet.run(*ask, model)[1]
    assert "as many weights" not in linnet.run(*ask, small)[1]


def test_another_vocabulary_is_refused_by_name(cli, small, tmp_path):
    linnet, model = cli
    TinyLlama().write(tmp_path)
    linnet.run("compile", tmp_path, "-o", tmp_path / "bytes.linnet", "--weights", "f32")
    message = linnet.refusal("run", model, "Hi", "--draft", tmp_path / "bytes.linnet")
    assert f"{tmp_path.name} has another vocabulary" in message
    assert "against 49152" in message

    tokenizer = json.loads((small / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"]
    ids["cat"], ids["dog"] = ids["dog"], ids["cat"]
    (small / "tokenizer.json").write_text(json.dumps(tokenizer))
    message = linnet.refusal("run", model, "Hi", "--draft", small)
    assert f"token {min(ids['cat'], ids['dog'])} differs" in message


def test_the_benchmark_reports_each_pair_and_category(cli, tmp_path):
    linnet, model = cli
    records = [{"prompt": REPEAT, "category": "copy"}, {"turns": ["Why is the sky blue?", "And grass?"]}]
    prompts = tmp_path / "prompts.jsonl"
    prompts.write_text("\r\n\r\n".join(map(json.dumps, records)), encoding="utf-16")
    report = linnet.json("bench-speculation", model, "--prompts", prompts, "--max-tokens", 8, "--repeat", 2)
    assert [sample["line"] for sample in report["samples"]] == [1, 3, 1, 3]
    assert report["same_output"]
    assert len({sample["speculative"]["hash"] for sample in report["samples"]}) == 2
    ratios = [one["speculative"]["decode_tps"] / one["plain"]["decode_tps"] for one in report["samples"]]
    assert list(report["categories"]) == ["copy"]
    assert report["categories"]["copy"]["ratio"] == pytest.approx((ratios[0] * ratios[2]) ** 0.5)
    assert report["interval"][0] < report["ratio"] < report["interval"][1]
    assert report["verdict"] in ("pass", "fail", "inconclusive")

    prompts.write_text('{"prompt": "Hi"}\n{"text": "Hi"}\n')
    assert 'line 2: "prompt" or "messages"' in linnet.refusal(
        "bench-speculation", model, "--prompts", prompts
    )
