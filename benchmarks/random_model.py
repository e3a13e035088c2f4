"""Writes a checkpoint of random weights in a published model's shape, for measuring size and speed."""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM

LLAMA = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "intermediate_size": 8192,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 128256,
    "max_position_embeddings": 8192,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500000.0,
    "tie_word_embeddings": True,
}
SHAPES: dict[str, dict[str, Any]] = {
    "Llama-3.2-1B": LLAMA | {"hidden_size": 2048, "num_hidden_layers": 16, "head_dim": 64},
    "Llama-3.2-3B": LLAMA | {"hidden_size": 3072, "num_hidden_layers": 28, "num_attention_heads": 24},
    "Llama-3.1-8B": LLAMA
    | {
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "intermediate_size": 14336,
        "max_position_embeddings": 131072,
        "tie_word_embeddings": False,
    },
    "Qwen3.5-0.8B": {
        "architectures": ["Qwen3_5ForCausalLM"],
        "model_type": "qwen3_5_text",
        "hidden_size": 1024,
        "intermediate_size": 3584,
        "num_hidden_layers": 24,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "linear_num_value_heads": 16,
        "rope_parameters": {"rope_theta": 1e7, "partial_rotary_factor": 0.25, "mrope_section": [11, 11, 10]},
        "tie_word_embeddings": True,
    },
    "Gemma-3-1B": {
        "architectures": ["Gemma3ForCausalLM"],
        "model_type": "gemma3_text",
        "hidden_size": 1152,
        "intermediate_size": 6912,
        "num_attention_heads": 4,
        "num_key_value_heads": 1,
        "sliding_window": 512,
        "max_position_embeddings": 32768,
        "vocab_size": 262144,
    },
    "LFM2-1.2B": {
        "architectures": ["Lfm2ForCausalLM"],
        "model_type": "lfm2",
        "hidden_size": 2048,
        "num_hidden_layers": 16,
        "full_attn_idxs": [2, 5, 8, 10, 12, 14],
    },
}
TENSORS_PER_SHARD = 40
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")


def tensor_shapes(config: Any) -> dict[str, tuple[int, ...]]:
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config)
    return {name: tuple(tensor.shape) for name, tensor in model.named_parameters()}


def pad_tokenizer(path: Path, size: int) -> None:
    """llama.cpp's converter would drop the rows of Gemma's head that have no token."""
    tokenizer = json.loads(path.read_text())
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary |= {f"filler{index}": index for index in range(len(vocabulary), size)}
    path.write_text(json.dumps(tokenizer))


def random_tensor(shape: tuple[int, ...]) -> torch.Tensor:
    return (torch.ones(shape) if len(shape) == 1 else torch.randn(shape) * 0.02).bfloat16()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument(
        "--tokenizer", type=Path, required=True, help="a checkpoint with fewer tokens, such as SmolLM2"
    )
    options = parser.parse_args()
    for name in TOKENIZER_FILES:
        if not (options.tokenizer / name).is_file():
            parser.error(f"there is no file {options.tokenizer / name}")
    if options.output.exists():
        parser.error(f"{options.output} already exists")

    config = AutoConfig.for_model(**SHAPES[options.shape])  # What a shape leaves out is the family's default.
    options.output.mkdir(parents=True)
    for name in TOKENIZER_FILES:
        shutil.copyfile(options.tokenizer / name, options.output / name)
    pad_tokenizer(options.output / "tokenizer.json", config.vocab_size)
    torch.manual_seed(0)
    shapes = tensor_shapes(config)
    shards = {name: f"model-{index // TENSORS_PER_SHARD}.safetensors" for index, name in enumerate(shapes)}
    for shard in dict.fromkeys(shards.values()):
        tensors = {name: random_tensor(shape) for name, shape in shapes.items() if shards[name] == shard}
        save_file(tensors, options.output / shard)
    (options.output / "model.safetensors.index.json").write_text(
        json.dumps({"metadata": {}, "weight_map": shards})
    )
    config.save_pretrained(options.output)


if __name__ == "__main__":
    main()
