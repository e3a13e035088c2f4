"""GGUF files of tiny random models, against the transformers models that they were written from."""

import copy
import struct

import cli_support
import gguf
import numpy as np
import pytest
import torch
from c_api import LinnetError
from gguf import GGMLQuantizationType as Type
from tiny_families import FAMILIES, write_family
from tiny_gguf import CONTROLS, VOCABULARY, TinyGguf, write_gguf
from tiny_llama import ABSENT, EOS, TURN_END, TURN_START, logits_of, random_tokens

TOKENS = random_tokens(100)
QUESTION = [{"role": "user", "content": "Why?"}]
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
# GGUF cannot say that Gemma scales attention by anything but the head's size.
CHANGES = {name: {"query_pre_attn_scalar": 16} for name in ("gemma2", "gemma3")}
CHANGES["bitnet"] = {"tie_word_embeddings": True}  # It has no name for another head.
CASES = [(name, CHANGES.get(name, {})) for name in FAMILIES] + [
    ("llama", {"attention_bias": True, "mlp_bias": True, "head_dim": 16, "rope_scaling": LLAMA3_ROPE}),
    *[(name, {}) for name in ("qwen3_biases", "gemma4_keys_as_values", "lfm2_biases", "phi3_plain")],
]


@pytest.fixture
def check(linnet, tmp_path):
    def run(path, reference):
        found = linnet.open(linnet.compile(path, tmp_path / "model.linnet")).logits(TOKENS)
        expected = logits_of(reference, TOKENS)
        assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()

    return run


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A Llama whose rows are whole blocks."""
    return write_family(tmp_path_factory.mktemp("llama"), "llama", hidden_size=96, intermediate_size=128)


@pytest.fixture
def tiny(reference):
    return TinyGguf(reference)


@pytest.fixture
def refusal(linnet, tmp_path):
    def run(path):
        with pytest.raises(LinnetError) as caught:
            linnet.compile(path, tmp_path / "model.linnet")
        return str(caught.value)

    return run


@pytest.mark.parametrize(("name", "changes"), CASES, ids=[name for name, _ in CASES])
def test_logits_match(check, tmp_path, name, changes):
    model = write_family(tmp_path, name, **changes)
    check(TinyGguf(model).write(tmp_path / "model.gguf"), model)


@pytest.mark.parametrize(("name", "changes"), [("llama", {"attention_bias": True}), ("qwen3_5", {})])
def test_fused_tensors(check, tmp_path, name, changes):
    model = write_family(tmp_path, name, **changes)
    file = TinyGguf(model)
    file.fuse("attn_qkv_gate", "attn_qkv", "attn_gate")
    file.fuse("ssm_beta_alpha", "ssm_beta", "ssm_alpha")
    file.fuse("attn_qkv", "attn_q", "attn_k", "attn_v")
    check(file.write(tmp_path / "model.gguf"), model)


@pytest.mark.parametrize("kind", [Type.BF16, Type.Q4_0, Type.Q8_0], ids=lambda kind: kind.name)
def test_stored_types_in_permuted_rows(check, linnet, reference, tiny, tmp_path, kind):
    tiny.tensors = {name: (values, kind) for name, values in tiny.tensors.items()}
    rounded = copy.deepcopy(reference)
    for tensor in rounded.state_dict().values():
        tensor.copy_(torch.from_numpy(gguf.dequantize(gguf.quantize(tensor.numpy(), kind), kind)))
    path = tiny.write(tmp_path / "model.gguf")
    check(path, rounded)
    if kind != Type.BF16:
        found = linnet.open(linnet.compile(path, tmp_path / "carried.linnet", "")).logits(TOKENS)
        expected = logits_of(rounded, TOKENS)
        assert np.linalg.norm(found - expected) < 0.3 * np.linalg.norm(expected)


def test_tensors_that_take_no_part_are_ignored(check, reference, tiny, tmp_path):
    tiny.metadata |= {"block_count": 3, "nextn_predict_layers": 1}
    tiny.tensors |= {
        name: np.ones(4, np.float32) for name in ("blk.2.nextn.enorm.weight", "v.post_ln.weight")
    }
    check(tiny.write(tmp_path / "model.gguf"), reference)


def test_split_files(check, reference, refusal, tiny, tmp_path):
    tiny.write(tmp_path / "model.gguf", split_max_tensors=8)
    parts = sorted(tmp_path.glob("model-*-of-00003.gguf"))
    check(parts[0], reference)
    check(parts[2], reference)
    assert "is one of 3 parts" in refusal(parts[1].rename(tmp_path / "other.gguf"))
    assert f"part 2 of 3 is missing: {parts[1]}" in refusal(parts[0])
    parts[1].write_bytes(parts[2].read_bytes())
    assert f"{parts[1]} is not the part" in refusal(parts[0])


def test_template_sampling_and_licence(linnet, tiny, tmp_path):
    others = {
        "tokenizer.chat_template": "{{ bos_token }}<|im_start|>{{ messages[0].content }}{{ eos_token }}",
        "general.sampling.temp": 0.25,
        "general.sampling.top_k": 7,
        "general.license": "other",
        "general.license.name": "lfm1.0",
    }
    session = linnet.open(
        linnet.compile(tiny.write(tmp_path / "model.gguf", others), tmp_path / "model.linnet")
    )
    letters = [VOCABULARY["tokenizer.ggml.tokens"].index(letter) for letter in "Why?"]
    assert session.tokenize_chat(QUESTION) == [256, TURN_START, *letters, EOS]
    assert (session.defaults().temperature, session.defaults().top_k) == (0.25, 7)
    assert "lfm1.0" in session.describe().values()


@pytest.mark.parametrize(
    ("spelling", "others", "ends"),
    [
        *[(text, {}, True) for text in ("<|im_end|>", "<|eot_id|>", "<end_of_turn>", "<turn|>", "<|end|>")],
        ("<stop>", {"tokenizer.ggml.eot_token_id": TURN_END}, True),
        ("<stop>", {"tokenizer.ggml.eos_token_ids": [EOS, TURN_END]}, True),
        ("<stop>", {}, False),
    ],
)
def test_the_end_of_a_turn_stops_generation(linnet, tiny, tmp_path, spelling, others, ends):
    tokens = [*VOCABULARY["tokenizer.ggml.tokens"][:256], *CONTROLS[:3], spelling]
    path = tiny.write(tmp_path / "model.gguf", others | {"tokenizer.ggml.tokens": tokens})
    session = linnet.open(linnet.compile(path, tmp_path / "model.linnet"))
    _, answer = session.chat(QUESTION, bias=[(TURN_END, 100)], max_tokens=5)
    assert (len(answer) < 5) == ends


@pytest.mark.parametrize(
    ("others", "named"),
    [
        ({"llama.expert_count": 8}, '"llama.expert_count"'),
        ({"llama.attention.causal": False}, '"llama.attention.causal"'),
        ({"llama.rope.dimension_count": 8}, '"llama.rope.dimension_count"'),
        ({"llama.rope.scaling.type": "spiral"}, '"spiral"'),
        ({"llama.block_count": ABSENT}, '"llama.block_count" is missing'),
        ({"llama.block_count": 3}, "lacks the tensor blk.2."),
        ({"llama.block_count": 1}, "the tensor blk.1.attn_k.weight is not supported"),
        ({"llama.attention.head_count": "six"}, '"llama.attention.head_count"'),
        ({"llama.feed_forward_length": 64}, "is 96 by 128, and the metadata calls for 96 by 64"),
        ({"tokenizer.ggml.pre": "chameleon"}, 'pre-tokenizer "chameleon"'),
        ({"tokenizer.ggml.model": "t5"}, 'tokenizer model "t5"'),
        ({"tokenizer.ggml.token_type": [1]}, "must list 260 numbers"),
        ({"general.type": "adapter"}, "LoRA adapter"),
        ({"general.type": "imatrix"}, "importance matrix"),
        ({"general.type": "mmproj"}, "mmproj"),
    ],
)
def test_metadata_is_refused_by_name(refusal, tiny, tmp_path, others, named):
    assert named in refusal(tiny.write(tmp_path / "model.gguf", others))


@pytest.mark.parametrize(
    ("name", "tensor", "named"),
    [
        ("output.bias", np.ones(260, np.float32), "output.bias is not supported"),
        ("blk.1.attn_k.bias", np.ones(32, np.float32), "blk.1.attn_k.bias is not supported"),
        ("output_norm.weight", np.full(96, np.nan, np.float32), "output_norm.weight holds NaN"),
        ("output_norm.weight", (np.zeros(66, np.uint8), Type.IQ2_XXS), "IQ2_XXS, is not supported"),
    ],
)
def test_tensors_are_refused_by_name(refusal, tiny, tmp_path, name, tensor, named):
    tiny.tensors[name] = tensor
    assert named in refusal(tiny.write(tmp_path / "model.gguf"))


def test_ollamas_own_gemma_3_is_refused(refusal, tmp_path):
    file = TinyGguf(write_family(tmp_path, "gemma3"))
    assert "Ollama's own" in refusal(file.write(tmp_path / "model.gguf", {"gemma3.mm.tokens_per_image": 256}))


def test_other_architectures_and_vocabularies_are_named(refusal, tiny, tmp_path):
    assert '"mamba" is not supported' in refusal(write_gguf(tmp_path / "a.gguf", "mamba", {}, tiny.tensors))
    assert "vocabulary" in refusal(write_gguf(tmp_path / "b.gguf", "llama", VOCABULARY))


def test_broken_files(refusal, tiny, tmp_path):
    path = tiny.write(tmp_path / "model.gguf")
    good = path.read_bytes()
    # After its name, a vector has its rank, its length, its type and its offset.
    norm = good.index(b"output_norm.weight") + len("output_norm.weight")

    def patched(at, layout, value):
        return good[:at] + struct.pack(layout, value) + good[at + struct.calcsize(layout) :]

    for contents, named in [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git-LFS pointer"),
        (b"<!DOCTYPE html><html>", "HTML page"),
        (b"ggjt and so on", "not a GGUF file"),
        *[(good[:length], "is cut short") for length in (3, 20, 1000, norm, len(good) - 100)],
        (patched(4, "<I", 1), "version 1"),
        (patched(4, ">I", 3), "big-endian"),
        (patched(8, "<Q", 2**60), "tensors, and the limit"),
        (patched(16, "<Q", 2**60), "keys, and the limit"),
        (patched(24, "<Q", 2**63), "bytes in a name"),
        (patched(norm, "<I", 9), "9 dimensions"),
        (patched(norm + 4, "<Q", 2**62), "shape is impossible"),
        (patched(norm + 12, "<I", 9999), "number 9999"),
        (patched(norm + 16, "<Q", 0), "overlap"),
        (patched(norm + 16, "<Q", 2**64 - 32), "ends before the tensor output_norm.weight"),
    ]:
        path.write_bytes(contents)
        message = refusal(path)
        assert named in message
        assert str(path) in message


def test_commands_take_a_file_of_any_name(build, tiny, tmp_path):
    cli = cli_support.Linnet(build, tmp_path / "home")
    blob, model, text = tiny.write(tmp_path / "sha256-0123"), tmp_path / "model.linnet", tmp_path / "text"
    cli.run("compile", blob, "-o", model, "--weights", "f32")
    text.write_text("A linnet is a small finch. " * 4)
    assert (
        cli.json("eval", model, "--text", text, "--reference", blob, "--window", 32, "--cache", "f32")["kl"]
        < 1e-6
    )
    assert cli.json("fit", blob, "--context", 64)["estimated"]
    assert "is a GGUF file, not a compiled model" in cli.refusal("show", blob, status=2)
    assert str(blob) in cli.refusal("compile", blob, "-o", blob, status=2)

    def installs():
        return "installing" in cli.run("run", blob, "Hi", "--max-tokens", 1)[1]

    assert [installs(), installs()] == [True, False]
    tiny.write(blob)
    assert installs()
