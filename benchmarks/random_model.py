"""Writes a checkpoint of random weights in a published model's shape, for measuring size and speed."""

import argparse
import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import save_file

SHAPES = {
    "Llama-3.2-1B": {"hidden_size": 2048, "num_hidden_layers": 16, "num_attention_heads": 32, "head_dim": 64},
    "Llama-3.2-3B": {
        "hidden_size": 3072,
        "num_hidden_layers": 28,
        "num_attention_heads": 24,
        "head_dim": 128,
    },
    "Llama-3.1-8B": {
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "head_dim": 128,
        "intermediate_size": 14336,
        "max_position_embeddings": 131072,
        "tie_word_embeddings": False,
    },
}
SHARED = {
    "intermediate_size": 8192,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": True,
}
TENSORS_PER_SHARD = 40
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")


def tensor_shapes(sizes: dict[str, int]) -> dict[str, tuple[int, ...]]:
    width, inner = sizes["hidden_size"], sizes["intermediate_size"]
    queries, keys = (
        sizes[heads] * sizes["head_dim"] for heads in ("num_attention_heads", "num_key_value_heads")
    )
    layer: dict[str, tuple[int, ...]] = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (queries, width),
        "self_attn.k_proj": (keys, width),
        "self_attn.v_proj": (keys, width),
        "self_attn.o_proj": (width, queries),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }
    shapes: dict[str, tuple[int, ...]] = {"embed_tokens": (sizes["vocab_size"], width), "norm": (width,)}
    for index in range(sizes["num_hidden_layers"]):
        shapes |= {f"layers.{index}.{name}": shape for name, shape in layer.items()}
    head = {} if sizes["tie_word_embeddings"] else {"lm_head.weight": shapes["embed_tokens"]}
    return {f"model.{name}.weight": shape for name, shape in shapes.items()} | head


def random_tensor(shape: tuple[int, ...]) -> torch.Tensor:
    return (torch.ones(shape) if len(shape) == 1 else torch.randn(shape) * 0.02).bfloat16()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--tokenizer", type=Path, required=True, help="any checkpoint with fewer tokens")
    options = parser.parse_args()
    for name in TOKENIZER_FILES:
        if not (options.tokenizer / name).is_file():
            parser.error(f"there is no file {options.tokenizer / name}")
    if options.output.exists():
        parser.error(f"{options.output} already exists")

    sizes = SHARED | SHAPES[options.shape]
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "rms_norm_eps": 1e-5,
        "rope_theta": 500000.0,
        **sizes,
    }
    options.output.mkdir(parents=True)
    for name in TOKENIZER_FILES:
        shutil.copyfile(options.tokenizer / name, options.output / name)
    torch.manual_seed(0)
    shapes = tensor_shapes(sizes)
    shards = {name: f"model-{index // TENSORS_PER_SHARD}.safetensors" for index, name in enumerate(shapes)}
    for shard in dict.fromkeys(shards.values()):
        tensors = {name: random_tensor(shape) for name, shape in shapes.items() if shards[name] == shard}
        save_file(tensors, options.output / shard)
    (options.output / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (options.output / "config.json").write_text(json.dumps(config, indent=2))


if __name__ == "__main__":
    main()
