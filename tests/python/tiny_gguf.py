"""Writes a transformers model as GGUF, as llama.cpp lays it out. The gguf package names the tensors."""

import gguf
import numpy as np
from tiny_llama import ABSENT, BOS, CHATML, EOS, merged
from tokenizers import pre_tokenizers

ARCHITECTURES = {"mistral": "llama", "qwen3_5": "qwen35"}
CONTROLS = ["<s>", "</s>", "<|im_start|>", "<|im_end|>"]
VOCABULARY = {
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": "gpt-2",
    "tokenizer.ggml.tokens": sorted(pre_tokenizers.ByteLevel.alphabet()) + CONTROLS,
    "tokenizer.ggml.token_type": [1] * 256 + [3] * 4,
    "tokenizer.ggml.merges": ["< >"],
    "tokenizer.ggml.bos_token_id": BOS,
    "tokenizer.ggml.eos_token_id": EOS,
    "tokenizer.chat_template": CHATML,
}


def write_gguf(path, architecture, metadata, tensors=None, **options):
    """A tensor is an array, or a pair of an array and the type to store it as."""
    writer = gguf.GGUFWriter(path, architecture, **options)
    for key, value in metadata.items():
        if value is not ABSENT and value is not None:
            kind = gguf.GGUFValueType
            writer.add_key_value(key, value, kind.UINT32 if type(value) is int else kind.get_type(value))
    for name, tensor in (tensors or {}).items():
        values, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        stored = values if kind is None or values.dtype == np.uint8 else gguf.quantize(values, kind)
        writer.add_tensor(name, np.ascontiguousarray(stored), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def swapped(values, *sizes):
    """Views the rows as [groups, *sizes], and exchanges the first two of `sizes`."""
    return values.reshape(-1, *sizes, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)


def stored_delta_net(config, name, values):
    keys, size = config.linear_num_key_heads, config.linear_value_head_dim
    heads = keys, config.linear_num_value_heads // keys
    if "in_proj_qkv" in name or "conv1d" in name:
        front, back = np.split(values.squeeze(), [2 * keys * config.linear_key_head_dim])
        return np.concatenate([front, swapped(back, *heads, size)])
    if "in_proj_z" in name:
        return swapped(values, *heads, size)
    if "out_proj" in name:
        return swapped(values.T, *heads, size).T
    if "norm" in name:
        return values
    return swapped(-np.exp(values) if "A_log" in name else values, *heads)


class TinyGguf:
    """Change the metadata, whose keys lack the architecture's name, or the tensors; then write()."""

    def __init__(self, model):
        self.config = model.config
        self.settings = model.config.to_dict()
        family = self.config.model_type.removesuffix("_text")
        self.architecture = ARCHITECTURES.get(family, family)
        self.head_size = (
            self.settings.get("head_dim") or self.config.hidden_size // self.config.num_attention_heads
        )
        self.tensors = dict(self.stored_tensors(model))
        self.metadata = self.common_metadata()
        self.add_rope(model)
        if add_own := getattr(self, f"add_{self.architecture}", None):
            add_own()

    def stored_tensors(self, model):
        kind = next(kind for kind, name in gguf.MODEL_ARCH_NAMES.items() if name == self.architecture)
        names = gguf.get_tensor_name_map(kind, self.config.num_hidden_layers)
        for name, tensor in model.state_dict().items():
            values = tensor.numpy()
            if name == "lm_head.weight" and self.config.tie_word_embeddings:
                continue
            if "linear_attn" in name:
                values = stored_delta_net(self.config, name, values)
            elif name.endswith("norm.weight") and self.architecture in ("gemma2", "gemma3", "qwen35"):
                values = values + 1
            elif ("q_proj" in name or "k_proj" in name) and self.architecture in ("llama", "smollm3"):
                values = swapped(values, 2, self.head_size // 2)
            elif "conv.conv.weight" in name:
                values = values.squeeze(1)
            for ours, theirs in (
                ("dt_bias", "dt_proj.bias"),
                ("scalar", "scalar.weight"),
                ("attn_sub_norm", "inner_attn_ln"),
                ("ffn_sub_norm", "ffn_layernorm"),
            ):
                name = name.replace(ours, theirs)
            yield names.get_name(name, (".weight", ".bias")), values

    def common_metadata(self):
        settings = self.settings
        return {
            "block_count": settings["num_hidden_layers"],
            "context_length": settings["max_position_embeddings"],
            "embedding_length": settings["hidden_size"],
            "feed_forward_length": len(self.tensors["blk.0.ffn_down.weight"].T),
            "attention.head_count": settings["num_attention_heads"],
            "attention.head_count_kv": settings["num_key_value_heads"],
            "attention.key_length": settings.get("head_dim"),
            "attention.layer_norm_rms_epsilon": settings.get("rms_norm_eps") or settings["norm_eps"],
            "attention.sliding_window": settings.get("sliding_window"),
            "attn_logit_softcapping": settings.get("attn_logit_softcapping"),
            "final_logit_softcapping": settings.get("final_logit_softcapping"),
        }

    def add_rope(self, model):
        every = self.config.rope_parameters
        rope = every.get("full_attention", every)
        self.metadata |= {
            "rope.freq_base": float(rope["rope_theta"]),
            "rope.freq_base_swa": every.get("sliding_attention", {}).get("rope_theta"),
            "rope.scaling.original_context_length": rope.get("original_max_position_embeddings"),
        }
        kind, turned = rope["rope_type"], int(self.head_size * rope.get("partial_rotary_factor", 1))
        if kind != "proportional":
            self.metadata["rope.dimension_count"] = turned
        if kind in ("linear", "yarn"):
            self.metadata |= {"rope.scaling.type": kind, "rope.scaling.factor": rope["factor"]}
        if kind == "llama3":
            plain = rope["rope_theta"] ** -(np.arange(0, turned, 2) / turned)
            self.tensors["rope_freqs.weight"] = np.float32(plain / model.model.rotary_emb.inv_freq.numpy())
        if kind == "longrope":
            self.metadata["rope.scaling.attn_factor"] = model.model.rotary_emb.attention_scaling
            for length in ("long", "short"):
                self.tensors[f"rope_factors_{length}.weight"] = np.float32(rope[f"{length}_factor"])

    def layers_of(self, kind):
        return [layer == kind for layer in self.config.layer_types]

    def add_qwen35(self):
        config = self.config
        self.metadata |= {
            "ssm.conv_kernel": config.linear_conv_kernel_dim,
            "ssm.state_size": config.linear_key_head_dim,
            "ssm.group_count": config.linear_num_key_heads,
            "ssm.time_step_rank": config.linear_num_value_heads,
            "ssm.inner_size": config.linear_num_value_heads * config.linear_value_head_dim,
            "attention.recurrent_layers": self.layers_of("linear_attention"),
        }

    def add_gemma3(self):
        self.metadata["attention.sliding_window_pattern"] = (
            self.config.layer_types.index("full_attention") + 1
        )

    def add_gemma4(self):
        slides, layers = self.layers_of("sliding_attention"), range(self.config.num_hidden_layers)
        full = f"blk.{slides.index(False)}"
        size = len(self.tensors[f"{full}.attn_q_norm.weight"])
        kv_heads = len(self.tensors[f"{full}.attn_k.weight"]) // size
        self.tensors["rope_freqs.weight"] = np.float32([1] * (size // 8) + [1e30] * (3 * size // 8))
        self.metadata |= {
            "attention.sliding_window_pattern": slides,
            "attention.key_length": size,
            "attention.key_length_swa": self.head_size,
            "attention.head_count_kv": [
                self.settings["num_key_value_heads"] if s else kv_heads for s in slides
            ],
            "attention.shared_kv_layers": self.config.num_kv_shared_layers,
            "embedding_length_per_layer_input": self.config.hidden_size_per_layer_input,
            "feed_forward_length": [len(self.tensors[f"blk.{layer}.ffn_up.weight"]) for layer in layers],
        }

    def add_lfm2(self):
        self.metadata |= {
            "shortconv.l_cache": self.config.conv_L_cache,
            "attention.head_count_kv": [
                0 if c else self.config.num_key_value_heads for c in self.layers_of("conv")
            ],
        }

    def add_smollm3(self):
        self.metadata["attention.rope_pattern"] = [bool(turns) for turns in self.config.no_rope_layers]

    def fuse(self, whole, *parts):
        for layer in range(self.config.num_hidden_layers):
            for ending in ("weight", "bias"):
                names = [f"blk.{layer}.{part}.{ending}" for part in parts]
                if all(name in self.tensors for name in names):
                    self.tensors[f"blk.{layer}.{whole}.{ending}"] = np.concatenate(
                        [self.tensors.pop(name) for name in names]
                    )

    def write(self, path, others=None, **options):
        own = {f"{self.architecture}.{key}": value for key, value in self.metadata.items()}
        return write_gguf(
            path, self.architecture, merged(own | VOCABULARY, others or {}), self.tensors, **options
        )
