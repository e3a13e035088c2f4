"""LoRA adapters, merged and as files of their own, against PEFT."""

import json

import numpy as np
import pytest
import torch
from c_api import LinnetError, Session
from cli_support import Linnet
from peft import LoraConfig, get_peft_model
from server_support import Server
from speculation_support import assert_speculation_changes_nothing
from tiny_families import divergence, error_of, write_family
from tiny_llama import logits_of, random_tokens, write_json

TOKENS = random_tokens(70)
CASES = {
    "llama": {"r": 4, "target_modules": ["q_proj", "v_proj"]},
    "qwen3_5": {"r": 20, "use_rslora": True},  # Its queries and gates alternate in one matrix.
    "phi3": {"r": 8, "rank_pattern": {"qkv_proj": 3}, "alpha_pattern": {"layers.1.mlp.gate_up_proj": 5}},
    "gemma4": {"r": 8},
}


class Tuned:
    """A tiny model, PEFT's adapter for it, and the command line."""

    def __init__(self, build, folder, family="llama", **changes):
        self.cli, self.folder = Linnet(build, folder / "home"), folder
        self.source, self.peft = folder / "source", folder / "peft"
        base = write_family(self.source, family)
        self.plain = logits_of(base, TOKENS)
        torch.manual_seed(0)
        settings = {"target_modules": "all-linear", "lora_alpha": 12, "init_lora_weights": False}
        tuned = get_peft_model(base, LoraConfig(**(settings | CASES[family] | changes))).eval()
        tuned.save_pretrained(self.peft, save_embedding_layers=False)
        self.expected = logits_of(tuned, TOKENS)

    def compile(self, name, *flags):
        self.cli.run("compile", self.source, "-o", self.folder / name, *flags)
        return self.folder / name

    def adapter(self):
        return self.compile("adapter.linnet", "--lora", self.peft, "--adapter-only")


@pytest.mark.parametrize("family", CASES)
def test_logits_match_peft(build, linnet, tiers, tmp_path, family):
    tuned = Tuned(build, tmp_path, family)
    assert error_of(tuned.plain, tuned.expected) > 0.2
    merged = tuned.compile("merged.linnet", "--lora", tuned.peft, "--weights", "f32")
    assert error_of(linnet.open(merged).logits(TOKENS), tuned.expected) < 1e-4

    adapter = tuned.adapter()
    exact, quantised = (tuned.compile(f"{kind}.linnet", "--weights", kind) for kind in ("f32", "q8"))
    for tier in tiers:
        # The adapter's file holds f16.
        assert error_of(linnet.open(exact, tier, lora=adapter).logits(TOKENS), tuned.expected) < 1e-2
        found = linnet.open(quantised, tier, lora=adapter).logits(TOKENS)
        assert divergence(found, tuned.expected) < divergence(tuned.plain, tuned.expected) / 20
        assert np.array_equal(linnet.open(quantised, tier, lora=adapter, batch=1).logits(TOKENS), found)
    assert_speculation_changes_nothing(linnet, quantised, lora=adapter)


@pytest.fixture(scope="module")
def tuned(build, tmp_path_factory):
    made = Tuned(build, tmp_path_factory.mktemp("lora"))
    made.model, made.file = made.compile("model.linnet", "--weights", "f32"), made.adapter()
    return made


def test_sessions_of_one_model_keep_their_own_adapters(linnet, tuned):
    model = linnet.model(tuned.model)
    plain, adapted = Session(model), Session(model, lora=tuned.file)
    assert error_of(plain.logits(TOKENS, 1), tuned.plain[-1:]) < 1e-4
    assert error_of(adapted.logits(TOKENS, 1), tuned.expected[-1:]) < 1e-2


def test_run_applies_it_and_ties_a_saved_session_to_it(tuned, tmp_path):
    ask = ("Why?", "--temperature", 0, "--max-tokens", 6, "--cache", "f32")
    merged = tuned.compile("merged.linnet", "--lora", tuned.peft, "--weights", "f32")
    saved = ("--session", tmp_path / "saved")
    answer = tuned.cli.json("run", tuned.model, *ask, "--lora", tuned.file, *saved)["tokens"]
    assert answer == tuned.cli.json("run", merged, *ask)["tokens"]
    assert answer != tuned.cli.json("run", tuned.model, *ask)["tokens"]
    assert "another adapter" in tuned.cli.refusal("run", tuned.model, *ask, *saved)


def test_a_modelfile_gives_it_to_a_name(tuned):
    merged = tuned.compile("merged.linnet", "--lora", tuned.peft, "--weights", "f32")
    tuned.cli.create("plain", "FROM model.linnet")
    tuned.cli.create("adapted", "FROM plain\nADAPTER adapter.linnet")
    tuned.cli.create("from-folders", "FROM ./source\nADAPTER ./peft")
    assert len(list((tuned.cli.home / "blobs").iterdir())) == 3
    expected = tuned.cli.json("run", merged, "Why?", "--temperature", 0, "--max-tokens", 6)["text"]
    assert tuned.cli.json("run", "adapted", "Why?", "--temperature", 0, "--max-tokens", 6)["text"] == expected
    with Server(tuned.cli) as server:
        options = {"temperature": 0, "num_predict": 6}
        plain, adapted = (
            server.ollama.generate(name, "Why?", options=options) for name in ("plain", "adapted")
        )
    assert adapted.response == expected != plain.response


def test_eval_applies_it_to_the_model_and_not_the_reference(tuned, tmp_path):
    (tmp_path / "text").write_text("The linnet is a small finch. " * 4)
    merged = tuned.compile("merged.linnet", "--lora", tuned.peft, "--weights", "f32")
    command = ("eval", tuned.model, "--lora", tuned.file, "--text", tmp_path / "text")
    assert tuned.cli.json(*command, "--reference", merged)["kl"] < 0.001
    assert "is an input" in tuned.cli.refusal(*command, "--save-logits", tuned.file, status=2)


def test_an_adapter_is_signed_and_checked_as_a_model_is(build, tuned, tmp_path):
    assert tuned.cli.json("show", tuned.file).items() >= {"kind": "adapter", "rank": 4, "matrices": 4}.items()
    assert "adapter" in tuned.cli.run("show", tuned.file, "--plan", "--tensors")[0]
    assert "intact" in tuned.cli.run("verify", tuned.file)[0]
    foreign, damaged = tmp_path / "foreign.linnet", tmp_path / "damaged.linnet"
    Linnet(build, tmp_path / "stranger").run("sign", tuned.file, "-o", foreign)
    contents = bytearray(tuned.file.read_bytes())
    contents[200] ^= 1
    damaged.write_bytes(contents)
    for path, named, status in (
        (foreign, "keys trust", 1),
        (damaged, "damaged", 1),
        (tuned.model, "not a LoRA", 2),
        (tuned.peft, "--adapter-only", 2),
    ):
        assert named in tuned.cli.refusal("run", tuned.model, "Hi", "--lora", path, status=status)
    for command in (("run", tuned.file, "Hi"), ("fit", tuned.file), ("tokenize", tuned.file)):
        assert "is a LoRA adapter" in tuned.cli.refusal(*command, status=2)


def test_an_adapter_for_another_model_is_refused(linnet, tuned, tmp_path):
    write_family(tmp_path, "llama", num_key_value_heads=3)
    with pytest.raises(LinnetError, match="another model.*v_proj.weight is 24 by 72"):
        linnet.open(linnet.compile(tmp_path, tmp_path / "model.linnet"), lora=tuned.file)
    assert "another model" in tuned.cli.refusal(
        "compile", tmp_path, "--lora", tuned.peft, "-o", tmp_path / "out"
    )


@pytest.mark.parametrize(
    ("changes", "edits", "named"),
    [
        ({"use_dora": True}, {}, '"use_dora"'),
        ({"target_modules": ["q_proj", "lm_head"]}, {}, "lm_head.lora_A"),
        ({"modules_to_save": ["norm"]}, {}, "norm.weight"),
        ({}, {"init_lora_weights": "pissa"}, '"pissa"'),
        ({}, {"peft_type": "IA3"}, '"IA3"'),
    ],
)
def test_what_would_go_unused_is_refused_by_name(build, tmp_path, changes, edits, named):
    tuned = Tuned(build, tmp_path, **changes)
    config = tuned.peft / "adapter_config.json"
    write_json(config, json.loads(config.read_text()) | edits)
    assert named in tuned.cli.refusal("compile", tuned.source, "--lora", tuned.peft, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()
