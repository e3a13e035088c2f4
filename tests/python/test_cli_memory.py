"""`--memory`, `fit`, `--session` and `--overflow`."""

import re

import pytest
from cli_support import compiled_once
from tiny_families import write_family
from tiny_llama import TinyLlama, write_json

MIB = 1 << 20
GREEDY = ("--temperature", "0", "--max-tokens", "12")


@pytest.fixture
def cli(build, smollm2, tmp_path_factory):
    return compiled_once(build, smollm2, tmp_path_factory.getbasetemp() / "cli")


@pytest.fixture(scope="module")
def untied(build, smollm2, tmp_path_factory):
    """32 MiB each of embedding and head, 48 MiB of layers, and 12 KiB of f32 cache for each token."""
    linnet, _ = compiled_once(build, smollm2, tmp_path_factory.getbasetemp() / "cli")
    folder = tmp_path_factory.mktemp("untied")
    sizes = {"hidden_size": 256, "intermediate_size": 2304, "num_hidden_layers": 6, "vocab_size": 32768}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 4, "max_position_embeddings": 2_000_000}
    TinyLlama(**sizes, **heads).write(folder)
    linnet.run("compile", folder, "-o", folder / "model.linnet", "--weights", "f32")
    return linnet, folder / "model.linnet"


@pytest.mark.parametrize("flags", [("--memory", "150M"), ("--memory", "110M", "--stream-weights")])
def test_the_peak_is_within_the_budget_and_the_fit(untied, flags):
    linnet, model = untied
    flags = (*flags, "--cache", "f32")
    fit = linnet.json("fit", model, *flags)
    # Random tokens, which read rows all over the embedding.
    sizes = ("--prompt", fit["context"] - 1, "--generate", "8", "--repeat", "1")
    peak = linnet.json("bench", model, *flags, *sizes)["peak_rss_bytes"]
    assert 0.85 * fit["peak_bytes"] < peak <= fit["peak_bytes"] <= int(flags[1][:-1]) * MIB


@pytest.mark.parametrize("flags", [("--memory", "90M"), ("--memory", "70M", "--stream-weights")])
def test_per_layer_embeddings_stay_on_disk(untied, tmp_path, flags):
    """They take 122 MiB, the head 24 and the layers 23."""
    linnet, _ = untied
    vocabulary = dict.fromkeys(["vocab_size", "vocab_size_per_layer_input"], 50_000)
    write_family(
        tmp_path,
        "gemma4",
        hidden_size=128,
        hidden_size_per_layer_input=128,
        intermediate_size=2048,
        **vocabulary,
    )
    model = tmp_path / "model.linnet"
    linnet.run("compile", tmp_path, "-o", model, "--weights", "f32")
    fit = linnet.json("fit", model, *flags)
    peak = linnet.json(
        "bench", model, *flags, "--prompt", fit["context"] - 1, "--generate", "8", "--repeat", "1"
    )
    assert peak["peak_rss_bytes"] <= fit["peak_bytes"] <= int(flags[1][:-1]) * MIB


def test_streaming_is_opt_in_and_changes_no_answer(untied):
    linnet, model = untied
    run = ("run", model, "Hello", *GREEDY)
    assert "streamed" in linnet.refusal(*run, "--memory", "90M")
    streamed = linnet.json(*run, "--memory", "90M", "--stream-weights")
    assert streamed["tokens"] == linnet.json(*run)["tokens"]
    assert streamed["peak_rss_bytes"] <= 90 * MIB


def test_what_a_refusal_offers_does_fit(untied):
    linnet, model = untied
    run = ("run", model, "Hello", *GREEDY)
    message = linnet.refusal(*run, "--memory", "140M", "--context", "20000")
    budget, context, cache = re.search(
        r"of (\d+) MiB, or a context of (\d+) tokens, or the (\w+) cache", message
    ).groups()
    linnet.run(*run, "--memory", f"{budget}M", "--context", "20000")
    linnet.refusal(*run, "--memory", f"{int(budget) - 1}M", "--context", "20000")
    assert f"context: {context} tokens" in linnet.run(*run, "--memory", "140M", "--context", context)[1]
    assert linnet.json(*run, "--memory", "140M", "--context", "20000", "--cache", "auto")["cache"] == cache


def test_two_million_positions_get_a_bounded_context(untied):
    linnet, model = untied
    fit = linnet.json("fit", model, "--memory", "1G")
    assert fit["context"] == 4096 < fit["longest_context"] < 2_000_000


def test_a_configuration_alone_predicts_the_compiled_model(cli, smollm2, tmp_path):
    linnet, model = cli
    (tmp_path / "config.json").write_bytes((smollm2 / "config.json").read_bytes())
    real = linnet.json("fit", model, "--cache", "f16")
    assert real["cache_bytes"] == 4096 * 30 * 3 * 64 * 2 * 2
    for source in (tmp_path, tmp_path / "config.json"):
        guess = linnet.json("fit", source, "--cache", "f16", "--weights", "f32")
        assert guess["peak_bytes"] == pytest.approx(real["peak_bytes"], rel=0.025)
        assert guess["bytes_per_token"] == pytest.approx(real["bytes_per_token"], rel=0.01)
    write_json(tmp_path / "config.json", {"model_type": "mamba"})
    assert "mamba" in linnet.refusal("fit", tmp_path)


def test_a_session_file_carries_a_conversation(cli, tmp_path):
    linnet, model = cli
    flags = (*GREEDY, "--cache", "k4v3", "--session", tmp_path / "a chat")
    first = linnet.json("run", model, "My name is Ottoline.", "--system", "Be brief.", *flags)
    second = linnet.json("run", model, "What is my name?", *flags)
    assert second["cached_tokens"] >= first["prompt_tokens"] + len(first["tokens"]) - 1
    assert "Ottoline" in second["text"]


def test_a_file_that_is_no_session_is_left_alone(cli, tmp_path):
    linnet, model = cli
    (tmp_path / "notes.txt").write_text("precious")
    assert "not a saved Linnet session" in linnet.refusal(
        "run", model, "Hi", "--session", tmp_path / "notes.txt"
    )
    assert (tmp_path / "notes.txt").read_text() == "precious"
    assert "absent" in linnet.refusal("run", model, "Hi", "--session", tmp_path / "absent" / "chat")


def test_rolling_is_opt_in_and_reported(cli, tmp_path):
    linnet, model = cli
    flags = (*GREEDY, "--context", "70", "--system", "Be brief.", "--session", tmp_path / "chat")
    question = "Name an animal that lives in the sea, and say what it likes to eat."
    linnet.run("run", model, question, *flags)
    assert "the context holds 70" in linnet.refusal("run", model, question, *flags)
    assert "which held 2 messages" in linnet.run("run", model, question, *flags, "--overflow", "roll")[1]
    later = linnet.json("run", model, question, *flags, "--overflow", "roll", "--context", "120")
    assert later["dropped_messages"] == 0 and later["cached_tokens"] > 40
    _, messages = linnet.run("run", model, "Hi", *flags, "--overflow", "roll", "--context", "40")
    assert "another context" in messages and "which held 4 messages" in messages
