"""Each family's tiny random model, against transformers."""

import json

import numpy as np
import pytest
import torch
from c_api import LinnetError
from safetensors.torch import load_file, save_file
from speculation_support import assert_speculation_changes_nothing
from tiny_families import FAMILIES, FULL, LINEAR, SIZES, VARIANTS, divergence, error_of, write_family
from tiny_llama import TinyLlama, logits_of, random_tokens, write_json

# Past every window and original RoPE length, and into a coded cache's third tile.
TOKENS = random_tokens(200)


@pytest.mark.parametrize("name", FAMILIES | VARIANTS)
def test_float_logits_match(linnet, tiers, tmp_path, name):
    reference = write_family(tmp_path, name)
    compiled = linnet.compile(tmp_path, tmp_path / "model.linnet")
    expected = logits_of(reference, TOKENS)
    for tier in tiers:
        assert error_of(linnet.open(compiled, tier).logits(TOKENS), expected) < 1e-4, tier

    session = linnet.open(compiled)
    for length in range(1, 71):
        # LongRoPE turns all of a longer sequence differently.
        wanted = logits_of(reference, TOKENS[:length]) if name == "phi3" else expected
        assert error_of(session.logits(TOKENS[:length], 1)[0], wanted[length - 1]) < 1e-4, length


@pytest.mark.parametrize("name", FAMILIES)
def test_q4_with_a_coded_cache_on_every_tier(linnet, tiers, tmp_path, name):
    expected = logits_of(write_family(tmp_path, name), TOKENS)
    compiled = linnet.compile(tmp_path, tmp_path / "model.linnet", "q4")
    unrelated = divergence(np.roll(expected, 1, axis=0), expected)
    for tier in tiers:
        found = linnet.open(compiled, tier, cache="k4v3").logits(TOKENS)
        assert divergence(found, expected) < unrelated / 4, tier
        # Alone, the last token skips the work that leaves nothing in the cache.
        assert np.array_equal(
            linnet.open(compiled, tier, cache="k4v3", batch=7).logits(TOKENS, 1)[0], found[-1]
        )


@pytest.mark.parametrize("name", ["gemma4", "lfm2"])
def test_any_history_gives_the_logits_of_a_cold_run(linnet, tmp_path, name):
    write_family(tmp_path, name)
    compiled = linnet.compile(tmp_path, tmp_path / "model.linnet")
    texts = [random_tokens(500), random_tokens(500)[:170] + random_tokens(330)]
    cold = [linnet.open(compiled, cache="k4v3").logits(text) for text in texts]
    session, chance = linnet.open(compiled, cache="k4v3", batch=100), np.random.default_rng(0)
    for which, length in zip(chance.integers(0, 2, 40), chance.integers(1, 495, 40), strict=True):
        for end in (length, length + 1, length + 5):
            assert np.array_equal(session.logits(texts[which][:end], 1)[0], cold[which][end - 1]), end


@pytest.mark.parametrize("name", FAMILIES)
def test_speculation_changes_no_token(linnet, tmp_path, name):
    write_family(tmp_path, name)
    compiled = linnet.compile(tmp_path, tmp_path / "model.linnet", "q4")
    assert_speculation_changes_nothing(linnet, compiled, cache="k4v3")


@pytest.mark.parametrize("name", FAMILIES)
def test_configuration_as_transformers_saves_it(linnet, tmp_path, name):
    reference = write_family(tmp_path, name)
    reference.save_pretrained(tmp_path)
    session = linnet.open(linnet.compile(tmp_path, tmp_path / "model.linnet"))
    assert error_of(session.logits(TOKENS), logits_of(reference, TOKENS)) < 1e-4
    assert session.describe()["layers"] == reference.config.num_hidden_layers


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("gemma3", "language_model.model."),
        ("gemma4", "model.language_model."),
        ("qwen3_5", "model.language_model."),
    ],
)
def test_multimodal_checkpoint_loads_its_text_model(linnet, tmp_path, name, prefix):
    reference = write_family(tmp_path, name)
    tensors = load_file(tmp_path / "model.safetensors")
    tensors = {
        key.replace("model.", prefix, 1) if key.startswith("model.") else key: value
        for key, value in tensors.items()
    }
    save_file(
        tensors | {"model.visual.patch_embed.proj.weight": torch.ones(3, 3)}, tmp_path / "model.safetensors"
    )
    text = json.loads((tmp_path / "config.json").read_text())
    write_json(tmp_path / "config.json", {"model_type": name, "text_config": text, "vision_config": {}})
    session = linnet.open(linnet.compile(tmp_path, tmp_path / "model.linnet"))
    assert error_of(session.logits(TOKENS), logits_of(reference, TOKENS)) < 1e-4


def test_a_residual_stream_of_200_000_gives_finite_logits(linnet, tiers, tmp_path):
    reference = write_family(tmp_path, "gemma3")
    with torch.no_grad():
        reference.model.layers[0].post_feedforward_layernorm.weight[5] = 200_000
        stream = reference(torch.tensor([TOKENS]), output_hidden_states=True).hidden_states[1]
    assert stream.abs().max() > 200_000
    reference.save_pretrained(tmp_path)
    expected = logits_of(reference, TOKENS)
    for weights in ("f32", "q4"):
        compiled = linnet.compile(tmp_path, tmp_path / "model.linnet", weights)
        for tier in tiers:
            found = linnet.open(compiled, tier, cache="f16").logits(TOKENS)
            assert np.isfinite(found).all()
            # At the few tokens where that channel is near 0, any rounding flips its sign.
            assert np.median(np.abs(found - expected)) < 0.01 * np.abs(expected).max()


def test_the_screen_of_a_capped_head_leads_to_the_greedy_token(linnet, tmp_path):
    write_family(tmp_path, "gemma2", final_logit_softcapping=1.5)
    compiled = linnet.compile(tmp_path, tmp_path / "model.linnet", "q4")
    question = [{"role": "user", "content": "Why?"}]
    # The bias meets capped logits, so it would count for less against uncapped ones.
    settings = {
        "max_tokens": 30,
        "ignore_end_tokens": True,
        "bias": [(token, 0.4) for token in range(0, 256, 9)],
    }
    answers = [linnet.open(compiled, whole_head=whole).chat(question, **settings) for whole in (False, True)]
    assert answers[0] == answers[1]


@pytest.mark.parametrize("linear_class", ["bitlinear", "autobitlinear", "online"])
def test_bitnet_weights_are_carried_as_ternary(linnet, tiers, tmp_path, linear_class):
    from transformers.integrations.bitnet import WeightQuant, pack_weights

    reference = write_family(tmp_path, "bitnet")
    tensors = load_file(tmp_path / "model.safetensors")
    for name, weight in reference.state_dict().items():
        if not name.endswith("_proj.weight"):
            continue
        weight.copy_(WeightQuant.apply(weight))
        if linear_class != "online":
            step = weight.abs().max().reshape(1)
            tensors[name] = pack_weights((weight / step).round().to(torch.int8))
            tensors[name + "_scale"] = 1 / step if linear_class == "bitlinear" else step
    save_file(tensors, tmp_path / "model.safetensors", {"format": "pt"})
    mode = {"linear_class": "autobitlinear", "quantization_mode": "online"}
    settings = {"quant_method": "bitnet"} | (
        mode if linear_class == "online" else {"linear_class": linear_class}
    )
    write_json(tmp_path / "config.json", SIZES | FAMILIES["bitnet"] | {"quantization_config": settings})

    expected = logits_of(reference, TOKENS)
    exact = linnet.open(linnet.compile(tmp_path, tmp_path / "f32.linnet"))
    assert error_of(exact.logits(TOKENS), expected) < 1e-4
    compiled = linnet.compile(tmp_path, tmp_path / "model.linnet", "")
    for tier in tiers:
        session = linnet.open(compiled, tier)
        assert session.describe()["weights"] == "ternary"
        assert divergence(session.logits(TOKENS), expected) < 0.01


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"model_type": "qwen3_moe"}, '"qwen3_moe" is not supported.*qwen3_5'),
        (FAMILIES["gemma4"] | {"enable_moe_block": True}, '"enable_moe_block"'),
        (FAMILIES["gemma4"] | {"num_kv_shared_layers": 4}, "layer 1 has no earlier cache"),
        (FAMILIES["gemma4"] | {"per_layer_config": {"0": {"sliding_window": 9}}}, '"per_layer_config"'),
        (FAMILIES["gemma3"] | {"use_bidirectional_attention": True}, '"use_bidirectional_attention"'),
        (FAMILIES["gemma3"] | {"hidden_activation": "mish"}, '"mish"'),
        (FAMILIES["qwen3_5"] | {"layer_types": [LINEAR, FULL, "mamba"]}, '"mamba"'),
        (FAMILIES["qwen3_5"] | {"layer_types": [LINEAR]}, "must list 3 layers"),
        (FAMILIES["qwen3_5"] | {"layer_types": [LINEAR] * 3}, "no attention layer"),
        (FAMILIES["lfm2"] | {"conv_L_cache": 40}, "taps is 40"),
        (FAMILIES["phi3"] | {"num_attention_heads": "six"}, '"num_attention_heads"'),
        (FAMILIES["qwen2"] | {"quantization_config": {"quant_method": "awq"}}, '"awq"'),
    ],
)
def test_what_is_unsupported_is_refused_by_name(linnet, tmp_path, settings, named):
    TinyLlama().write(tmp_path)
    write_json(tmp_path / "config.json", SIZES | settings)
    with pytest.raises(LinnetError, match=named):
        linnet.compile(tmp_path, tmp_path / "model.linnet")
