"""Weight types, their mixes, and the quality that the compiler reports."""

import re

import numpy as np
import pytest
import torch
from tiny_llama import TinyLlama, load_reference, logits_of, random_tokens

DAMAGED = "badly damaged"


def types_in(workbench, file):
    """Each tensor's type, by name."""
    table = workbench.cli.run("show", file, "--tensors")[0].split("name\n")[-1]
    return {row.split()[-1]: row.split()[1] for row in table.splitlines()}


def test_kl_falls_as_bits_rise_on_every_tier(workbench, tiers):
    files = [workbench.file("--weights", "ternary", "--tensor", "embed_tokens|lm_head=q2")]  # As q2 has them.
    files += [workbench.file("--weights", name) for name in ("q2", "q3", "q4", "q5", "q8", "f32")]
    for tier in tiers:
        kls = np.array([workbench.measure(file, tier=tier)[0] for file in files])
        assert (kls[1:] < 0.8 * kls[:-1]).all(), (tier, kls)
        assert kls[-2] < 0.01 and kls[-1] < 1e-9, (tier, kls)


def test_the_default_is_q4(workbench):
    assert workbench.file().read_bytes() == workbench.file("--weights", "q4").read_bytes()


def test_ternary_weights_are_carried_exactly(workbench, tiers, tmp_path):
    llama = TinyLlama()
    for name, weights in llama.tensors.items():
        if "_proj" in name:
            scales = weights.abs().mean(dim=1, keepdim=True)
            llama.tensors[name] = torch.round(weights / scales).clamp(-1, 1) * scales
    source, file = llama.write(tmp_path / "source"), tmp_path / "model.linnet"
    flags = ("--weights", "ternary", "--tensor", "embed_tokens|lm_head|layers.1.*k_proj=f32")
    workbench.cli.run(*workbench.arguments(file, *flags, source=source))
    kinds = [kind for name, kind in types_in(workbench, file).items() if name.endswith("proj.weight")]
    assert sorted(kinds) == ["f32"] + 13 * ["ternary"]
    tokens = random_tokens(70)
    expected = logits_of(load_reference(source), tokens)
    for tier in tiers:
        actual = workbench.runtime.open(file, tier, float_activations=True).logits(tokens)
        assert np.abs(actual - expected).max() < 5e-6 * np.abs(expected).max(), tier


def test_tensor_rules_set_types_and_the_later_wins(workbench):
    rules = ("k_proj|ffn_down=q5", "layers.1.*down=q3", "layers.0.*o_proj=f32", "lm_head=f32")
    file, shown, _ = workbench.compile(
        "--weights", "q8", *(part for rule in rules for part in ("--tensor", rule))
    )
    types = types_in(workbench, file)
    assert {name: kind for name, kind in types.items() if name.endswith("proj.weight") and kind != "q8"} == {
        "model.layers.0.self_attn.k_proj.weight": "q5",
        "model.layers.1.self_attn.k_proj.weight": "q5",
        "model.layers.0.mlp.down_proj.weight": "q5",
        "model.layers.1.mlp.down_proj.weight": "q3",
        "model.layers.0.self_attn.o_proj.weight": "f32",
    }
    assert (types["lm_head.weight"], types["model.embed_tokens.weight"]) == ("rows-f32", "rows8")
    # In squares of the width, a layer has 9: q and o are 1, k and v a half, and gate, up and down 2.
    assert (
        "layers 5.56% f32, 66.7% q8, 16.7% q5, 11.1% q3; embedding and head 50% rows-f32, 50% rows8" in shown
    )
    assert workbench.measure(file)[0] < workbench.measure(workbench.file("--weights", "q3"))[0] / 2


def test_a_pattern_of_whole_parts_means_only_those(workbench, tmp_path):
    source = TinyLlama(num_hidden_layers=11, tie_word_embeddings=True).write(tmp_path / "source")
    file, rules = tmp_path / "model.linnet", ("--tensor", "output.weight|layers.1=q8")
    workbench.cli.run(*workbench.arguments(file, "--weights", "f32", *rules, source=source))
    changed = [name for name, kind in types_in(workbench, file).items() if kind in ("q8", "rows8")]
    assert sorted(name[:15] for name in changed) == ["model.embed_tok"] + 7 * ["model.layers.1."]


def test_an_untied_head_is_narrowed_before_its_embedding(workbench, tmp_path):
    # This shape is too large with 6 bits and a screen in its head, and fits with 4.
    shape = TinyLlama(hidden_size=256, intermediate_size=512, num_attention_heads=4, vocab_size=512)
    file = tmp_path / "model.linnet"
    workbench.cli.run(*workbench.arguments(file, source=shape.write(tmp_path / "source")))
    types = types_in(workbench, file)
    assert (types["lm_head.weight"], types["model.embed_tokens.weight"]) == ("rows4", "rows6")


def test_an_output_never_replaces_an_input(workbench, tmp_path):
    source, text = workbench.llama.write(tmp_path / "source"), tmp_path / "text"
    text.write_text("A few words to score.")
    weights, model = source / "model.safetensors", workbench.file()
    for kept, command in (
        (weights, workbench.arguments(weights, source=source)),
        (text, workbench.arguments(text, "--calibration", text)),
        (text, ("eval", model, "--text", text, "--save-logits", text)),
        (model, ("eval", model, "--text", text, "--save-logits", model)),
    ):
        before = kept.read_bytes()
        assert "is an input" in workbench.cli.refusal(*command, status=2)
        assert kept.read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--tensor", "k_prj=q5"), '"k_prj" matches no matrix'),
        (("--tensor", "k_proj|v_porj=q5"), '"v_porj" matches no matrix'),
        (("--tensor", "k_proj=q6"), '"q6"'),
        (("--tensor", "k_proj"), "PATTERN=TYPE"),
        (("--size", "big"), '"big"'),
        (("--size", "1M", "--weights", "q4"), "--size"),
        (("--weights", "f32", "--thorough"), "not calibrated"),
    ],
)
def test_bad_flags_are_named(workbench, flags, cause):
    assert cause in workbench.refusal(*flags, status=2)


def test_a_size_is_met_and_mostly_used(workbench):
    kls = []
    for kibibytes in (240, 320):
        file = workbench.file("--size", f"{kibibytes}KiB")
        assert 0.9 < file.stat().st_size / (1024 * kibibytes) <= 1
        kls.append(workbench.measure(file)[0])
    assert kls[1] < kls[0] / 2


def test_too_small_a_size_names_the_least(workbench):
    least = int(re.search(r"\((\d+) bytes\)", workbench.refusal("--size", "10k", status=2))[1])
    assert f"({least} bytes)" in workbench.refusal("--size", least - 1, status=2)
    assert workbench.file("--size", least).stat().st_size <= least


@pytest.mark.parametrize("weights", ["q2", "q5"])
def test_the_stored_quality_is_true(workbench, weights):
    file, printed, _ = workbench.compile("--weights", weights)
    quality = workbench.cli.json("show", file)["quality"]
    kl, top1 = workbench.measure(file, quality["tokens"])
    assert (quality["kl"], quality["top1"]) == (pytest.approx(kl, rel=0.03), pytest.approx(top1, abs=0.02))
    assert f"KL {quality['kl']:.3g} from the source, same top token {quality['top1']:.1%}" in printed
    assert workbench.cli.run("show", file)[0] == printed


@pytest.mark.parametrize(("weights", "warnings"), [("q2", 1), ("q5", 0), ("f32", 0)])
def test_only_a_damaged_model_gets_one_warning(workbench, weights, warnings):
    file, *printed = workbench.compile("--weights", weights)
    assert "".join(printed).count(DAMAGED) == warnings
    assert "".join(workbench.cli.run("show", file)).count(DAMAGED) == warnings
    assert workbench.cli.json("show", file).get("warning", "").count(DAMAGED) == warnings
