"""Writes tiny random Llama folders by hand, so that a test decides every key and every tensor."""

import json

import numpy as np
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoModelForCausalLM

ABSENT = object()  # As a value, leaves its key out.
BOS, EOS, TURN_START, TURN_END = range(256, 260)
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": 72,
    "intermediate_size": 200,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "vocab_size": 260,
    "max_position_embeddings": 1024,
    "rms_norm_eps": 1e-3,
    "tie_word_embeddings": False,
    "bos_token_id": BOS,
    "eos_token_id": EOS,
}


def merged(base, changes):
    return {key: value for key, value in (base | changes).items() if value is not ABSENT}


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1))


def random_tensors(config):
    generator = torch.Generator().manual_seed(1)
    width, inner, heads = config["hidden_size"], config["intermediate_size"], config["num_attention_heads"]
    head = config.get("head_dim") or width // heads
    kept = head * (config.get("num_key_value_heads") or heads)
    tensors = {}

    def linear(name, rows, columns, biased=False):
        tensors[f"{name}.weight"] = torch.randn(rows, columns, generator=generator) / columns**0.5
        if biased:
            tensors[f"{name}.bias"] = torch.randn(rows, generator=generator) / 4

    def norm(name):
        tensors[f"{name}.weight"] = 0.5 + torch.rand(width, generator=generator)

    linear("model.embed_tokens", config["vocab_size"], width)
    tensors["model.embed_tokens.weight"] *= width**0.5
    attention = {
        "q": (heads * head, width),
        "k": (kept, width),
        "v": (kept, width),
        "o": (width, heads * head),
    }
    mlp = {"gate": (inner, width), "up": (inner, width), "down": (width, inner)}
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        norm(f"{layer}.input_layernorm")
        norm(f"{layer}.post_attention_layernorm")
        for name, shape in attention.items():
            linear(f"{layer}.self_attn.{name}_proj", *shape, config.get("attention_bias"))
        for name, shape in mlp.items():
            linear(f"{layer}.mlp.{name}_proj", *shape, config.get("mlp_bias"))
    norm("model.norm")
    if not config.get("tie_word_embeddings"):
        linear("lm_head", config["vocab_size"], width)
    return tensors


class TinyLlama:
    """Change the attributes, then write()."""

    def __init__(self, **changes):
        self.config = merged(CONFIG, changes)
        self.tensors = random_tensors(self.config)
        self.tokenizer_config = {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "bos_token": "<s>",
            "eos_token": "</s>",
            "chat_template": CHATML,
        }
        self.tokenizer_adds_bos = False

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
        tokenizer = Tokenizer(models.BPE({letter: index for index, letter in enumerate(alphabet)}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        tokenizer.add_special_tokens(["<s>", "</s>", "<|im_start|>", "<|im_end|>"])
        if self.tokenizer_adds_bos:
            tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", BOS)])
        tokenizer.save(str(folder / "tokenizer.json"))
        write_json(folder / "config.json", self.config)
        write_json(folder / "tokenizer_config.json", self.tokenizer_config)
        save_file(self.tensors, folder / "model.safetensors", {"format": "pt"})
        return folder


def random_tokens(count):
    return np.random.default_rng(count).integers(0, 256, count).tolist()


def load_reference(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def logits_of(model, tokens):
    with torch.no_grad():
        return model(torch.tensor([tokens])).logits[0].numpy()
