"""`eval`'s spread of KL, and `eval --tasks`, against transformers."""

import copy
import json
import string
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from quality_support import divergences, json_lines, saved_variants
from tiny_llama import load_reference, logits_of

MAX_TOKENS = 6
CHOICES = ["ab", "a long one", "x", "quite"]
GOOD_LINE = '{"prompt": "Hi", "answer": "Hello"}\n'


def test_the_spread_of_kl_matches_numpy(workbench, tmp_path):
    text = "".join(f"{number} squared is {number**2}. " for number in range(24))
    (tmp_path / "text").write_text(text)
    flags = ("eval", workbench.file(), "--text", tmp_path / "text", "--window", 300)
    compared = (*flags, "--reference", workbench.source)
    score = workbench.cli.json(*compared, "--save-logits", tmp_path / "logits.npy")
    ids = workbench.tokenizer.encode(text)
    expected = np.concatenate([logits_of(workbench.reference, window) for window in (ids[:300], ids[300:])])
    kls = divergences(expected, np.load(tmp_path / "logits.npy"))
    figures = [score[name] for name in ("kl", "kl_median", "kl_p99")]
    assert figures == pytest.approx([kls.mean(), np.median(kls), np.percentile(kls, 99)], rel=2e-4)
    assert f"KL median   {figures[1]:.6f}\nKL 99%      {figures[2]:.6f}\n" in workbench.cli.run(*compared)[0]
    assert workbench.cli.json(*flags)["kl_p99"] is None


@pytest.fixture(scope="module")
def pair(workbench, tmp_path_factory):
    """Two float models that write only letters and often disagree. The second has no chat template."""
    folder = tmp_path_factory.mktemp("pair")
    llama = copy.deepcopy(workbench.llama)
    letters = workbench.tokenizer.encode(string.ascii_lowercase)
    llama.tensors["lm_head.weight"][[token for token in range(260) if token not in letters]] = 0
    llama.write(folder / "model")
    llama.tensors["model.layers.0.self_attn.o_proj.weight"] *= -1
    del llama.tokenizer_config["chat_template"]
    llama.write(folder / "base")
    # The scores must be greedy whatever a model prefers.
    (folder / "model/generation_config.json").write_text('{"do_sample": true, "repetition_penalty": 5.0}')
    models = []
    for name in ("model", "base"):
        file = folder / f"{name}.linnet"
        workbench.cli.run(*workbench.arguments(file, "--weights", "f32", source=folder / name))
        models.append(SimpleNamespace(source=folder / name, file=file, oracle=load_reference(folder / name)))
    return models


def reply_of(oracle, tokenizer, prompt):
    tokens = tokenizer.encode(prompt)
    for _ in range(MAX_TOKENS):
        tokens.append(int(logits_of(oracle, tokens)[-1].argmax()))
    return tokenizer.decode(tokens[-MAX_TOKENS:])


def logprobs_of(oracle, tokenizer, prompt, gap=""):
    means, start = [], len(tokenizer.encode(prompt))
    for choice in CHOICES:
        tokens = tokenizer.encode(prompt + gap + choice)
        rows = torch.tensor(logits_of(oracle, tokens)).log_softmax(-1)
        means.append(rows[range(start - 1, len(tokens) - 1), tokens[start:]].mean().item())
    return means


def command(model, path, *flags):
    return ("eval", model.file, "--tasks", path, "--max-tokens", MAX_TOKENS, "--cache", "f32", *flags)


def test_tasks_are_scored_beside_the_reference(workbench, pair, tmp_path):
    tokenizer, path = workbench.tokenizer, tmp_path / "tasks.jsonl"
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
    prompt, chat_prompt = (
        tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        for messages in (chat[1:], chat)
    )
    ours, theirs = (reply_of(model.oracle, tokenizer, prompt) for model in pair)
    logprobs = [logprobs_of(model.oracle, tokenizer, chat_prompt) for model in pair]
    best = [int(np.argmax(means)) for means in logprobs]
    assert ours != theirs
    tasks = [
        ({"prompt": "Why?", "answer": f" {ours.upper()}!"}, True, False),
        ({"prompt": "Why?", "expected": theirs}, False, True),
        ({"prompt": "Why?", "answer": [7, theirs, ours]}, True, True),
        ({"prompt": "Why?", "answer": ours[:-1]}, False, False),
        ({"prompt": "Why?", "answer": 42}, False, False),
        ({"messages": chat[1:], "answer": ours}, True, False),
        ({"messages": chat, "choices": CHOICES, "answer": best[0]}, True, best[0] == best[1]),
        (
            {"messages": chat, "choices": CHOICES, "answer": CHOICES[best[0] - 1]},
            False,
            (best[0] - 1) % 4 == best[1],
        ),
    ]
    path.write_text(json_lines(task for task, _, _ in tasks))
    compared = command(pair[0], path, "--reference", pair[1].source)
    report = workbench.cli.json(*compared)

    verdicts = [(right, reference_right) for _, right, reference_right in tasks]
    assert [(r["model"]["correct"], r["reference"]["correct"]) for r in report["results"]] == verdicts
    for who, reply, means in zip(("model", "reference"), (ours, theirs), logprobs, strict=True):
        assert report["results"][0][who]["reply"] == reply
        assert report["results"][6][who]["logprobs"] == pytest.approx(means, abs=1e-4)
    assert [report["accuracy"], report["reference_accuracy"]] == pytest.approx(np.mean(verdicts, axis=0))
    assert (report["only_model"], report["only_reference"]) == (
        verdicts.count((1, 0)),
        verdicts.count((0, 1)),
    )

    text, advice = workbench.cli.run(*compared)
    assert text.startswith("model           50.0% (4 of 8)\n")
    listed = [line.split(":")[0] for line in text.splitlines() if line.startswith("line ")]
    assert listed == [f"line {index + 1}" for index, (a, b) in enumerate(verdicts) if a != b]
    assert "3 of the model's wrong replies ran out of tokens" in advice


@pytest.mark.parametrize(("which", "flags"), [(0, ["--raw"]), (1, [])], ids=["asked", "no template"])
def test_raw_tasks_continue_the_prompt(workbench, pair, tmp_path, which, flags):
    model, path = pair[which], tmp_path / "tasks.jsonl"
    path.write_text(
        json_lines([{"prompt": "Say", "answer": "x"}, {"prompt": "Say", "choices": CHOICES, "answer": 0}])
    )
    report = workbench.cli.json(*command(model, path, *flags))
    written, chosen = (result["model"] for result in report["results"])
    assert written["reply"] == reply_of(model.oracle, workbench.tokenizer, "Say")
    assert chosen["logprobs"] == pytest.approx(
        logprobs_of(model.oracle, workbench.tokenizer, "Say", " "), abs=1e-4
    )
    assert report["reference_accuracy"] is None


def test_tasks_count_however_they_were_saved(workbench, pair, tmp_path):
    text = GOOD_LINE + json_lines([{"prompt": "¿Qué?", "choices": [41, 42], "answer": 42}])
    reports = []
    for contents in (text.encode(), *saved_variants(text), ("\n \n" + text.replace("\n", "\n\n")).encode()):
        (tmp_path / "tasks").write_bytes(contents)
        reports.append(workbench.cli.json(*command(pair[0], tmp_path / "tasks")))
    assert reports[0]["results"][1]["answers"] == ["42"]
    for result, line in zip(reports[-1]["results"], (1, 2), strict=True):
        assert result["line"] == 2 * line + 1
        result["line"] = line
    assert all(report == reports[0] for report in reports)


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ('{"prompt": "cut', "JSON"),
        ([1], "object"),
        ({"answer": "x"}, '"prompt" or "messages" is missing'),
        ({"prompt": "x"}, '"answer" is missing'),
        ({"prompt": "x", "answer": "a", "expected": "b"}, "not both"),
        ({"prompt": "x", "answer": []}, "empty"),
        ({"prompt": "x", "answer": "?!"}, "only punctuation"),
        ({"prompt": "x", "answer": {"a": 1}}, "a string or a number"),
        ({"messages": [{"role": "user"}], "answer": "x"}, 'message 1: "content" is missing'),
        ({"messages": [{"role": "assistant", "content": "x"}], "answer": "x"}, "the assistant's"),
        ({"prompt": "x", "choices": ["a"], "answer": 0}, "at least two"),
        ({"prompt": "x", "choices": ["a", "b"], "answer": 2}, "index from 0 to 1"),
        ({"prompt": "x", "choices": ["1", "2"], "answer": 1}, "ambiguous"),
        ({"prompt": "x", "choices": ["a", "b", "a"], "answer": "a"}, "ambiguous"),
        ({"prompt": "x" * 1024, "answer": "a"}, "context is 1024"),
    ],
)
def test_a_bad_task_is_named_before_any_work(workbench, pair, tmp_path, task, cause):
    (tmp_path / "tasks").write_text(GOOD_LINE + "\n" + (task if isinstance(task, str) else json.dumps(task)))
    message = workbench.cli.refusal(*command(pair[0], tmp_path / "tasks", "--reference", pair[1].source))
    assert message.startswith(f"error: {tmp_path / 'tasks'}: line 3: ") and cause in message


def test_a_small_number_is_expected_without_an_exponent(workbench, pair, tmp_path):
    (tmp_path / "tasks").write_text('{"prompt": "Hi", "answer": 1e-5}')
    report = workbench.cli.json("eval", pair[0].file, "--tasks", tmp_path / "tasks", "--max-tokens", 1)
    assert report["results"][0]["answers"] == ["0.00001"]


def test_eval_needs_one_thing_to_score(workbench, pair, tmp_path):
    (tmp_path / "tasks").write_text("\n")
    assert "holds no tasks" in workbench.cli.refusal(*command(pair[0], tmp_path / "tasks"))
    assert "--text or --tasks" in workbench.cli.refusal("eval", pair[0].file, status=2)
    assert "--text" in workbench.cli.refusal(*command(pair[0], "a", "--text", "b"), status=2)
