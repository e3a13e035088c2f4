"""Tiny random models of every family, made by transformers from configurations in the published style."""

import torch
from tiny_llama import BOS, EOS, TinyLlama, merged, write_json
from transformers import AutoConfig, AutoModelForCausalLM

SIZES = {
    "hidden_size": 72,
    "intermediate_size": 200,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "vocab_size": 260,
    "max_position_embeddings": 1024,
    "bos_token_id": BOS,
    "eos_token_id": EOS,
    "pad_token_id": None,
}
WINDOW = {"sliding_window": 40}
SLIDING, FULL, LINEAR = "sliding_attention", "full_attention", "linear_attention"
GEMMA = {"head_dim": 16, "query_pre_attn_scalar": 24, **WINDOW}
GEMMA4 = {
    "model_type": "gemma4_text",
    "head_dim": 16,
    "global_head_dim": 32,
    "final_logit_softcapping": 3.0,
    "vocab_size_per_layer_input": 260,
    **WINDOW,
}
QWEN3_5 = {
    "model_type": "qwen3_5_text",
    "num_hidden_layers": 3,
    "layer_types": [LINEAR, FULL, LINEAR],
    "head_dim": 32,
    "linear_key_head_dim": 12,
    "linear_value_head_dim": 40,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e7,
        "partial_rotary_factor": 0.25,
        "mrope_interleaved": True,
        "mrope_section": [2, 1, 1],
    },
}
LONGROPE = {"type": "longrope", "short_factor": [1.0, 1.2, 1.4], "long_factor": [1.0, 3.0, 8.0]}
YARN = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32}

FAMILIES = {
    "llama": {"model_type": "llama"},
    "mistral": {"model_type": "mistral", **WINDOW},
    "qwen2": {"model_type": "qwen2", "rope_theta": 1e6, "tie_word_embeddings": True, **WINDOW},
    "qwen3": {"model_type": "qwen3", "head_dim": 20, "rope_theta": 1e6, "rope_scaling": YARN},
    "qwen3_5": QWEN3_5,
    "gemma2": {
        "model_type": "gemma2",
        "attn_logit_softcapping": 2.0,
        "final_logit_softcapping": 3.0,
        **GEMMA,
    },
    "gemma3": {
        "model_type": "gemma3_text",
        "num_hidden_layers": 3,
        "sliding_window_pattern": 3,
        "rope_theta": 1e5,
        "rope_local_base_freq": 300.0,
        "rope_scaling": {"rope_type": "linear", "factor": 8.0},
        **GEMMA,
    },
    "gemma4": GEMMA4
    | {
        "num_hidden_layers": 5,
        "layer_types": [SLIDING, FULL, SLIDING, SLIDING, FULL],
        "num_kv_shared_layers": 2,
        "use_double_wide_mlp": True,
        "hidden_size_per_layer_input": 20,
    },
    "lfm2": {
        "model_type": "lfm2",
        "num_hidden_layers": 3,
        "full_attn_idxs": [1],
        "block_ff_dim": 250,
        "block_multiple_of": 32,
    },
    "phi3": {
        "model_type": "phi3",
        "partial_rotary_factor": 0.5,
        "original_max_position_embeddings": 32,
        "rope_scaling": LONGROPE,
        **WINDOW,
    },
    "smollm3": {"model_type": "smollm3", "no_rope_layers": [1, 0]},
    "bitnet": {"model_type": "bitnet"},
}
# Options that the same families' other checkpoints use.
VARIANTS = {
    "mistral_some_windows": FAMILIES["mistral"] | {"head_dim": 12, "layer_types": [FULL, SLIDING]},
    "qwen2_windows": FAMILIES["qwen2"] | {"use_sliding_window": True, "max_window_layers": 1},
    "qwen3_biases": {"model_type": "qwen3", "attention_bias": True},
    "qwen3_5_interval": QWEN3_5
    | {"layer_types": None, "full_attention_interval": 3, "attention_bias": True, "rope_parameters": None},
    "gemma2_defaults": {"model_type": "gemma2"},
    "gemma3_defaults": {"model_type": "gemma3_text", "layer_types": [SLIDING, FULL], **WINDOW},
    "gemma4_keys_as_values": GEMMA4
    | {"hidden_size_per_layer_input": 0, "attention_k_eq_v": True, "num_global_key_value_heads": 1},
    "lfm2_biases": {
        "model_type": "lfm2",
        "layer_types": ["conv", FULL],
        "conv_bias": True,
        "conv_L_cache": 4,
        "block_auto_adjust_ff_dim": False,
    },
    "phi3_plain": {"model_type": "phi3", "partial_rotary_factor": 0.5},
    "smollm3_windows": {
        "model_type": "smollm3",
        "no_rope_layer_interval": 2,
        "use_sliding_window": True,
        **WINDOW,
    },
}


def randomise(model):
    """Norms and biases too, which transformers starts at values that would hide a mistake."""
    generator = torch.Generator().manual_seed(1)
    for name, tensor in model.state_dict().items():
        noise = torch.randn(tensor.shape, generator=generator)
        if tensor.dim() > 1:
            tensor.copy_(noise / tensor.shape[-1] ** 0.5)
        elif name.endswith("A_log"):
            tensor.copy_(noise - 2)
        else:
            tensor.add_(noise / 4)
    return model


def write_family(folder, name, **changes):
    """Returns transformers' model. Its folder has the byte tokenizer of TinyLlama."""
    settings = merged(SIZES | (FAMILIES | VARIANTS)[name], changes)
    TinyLlama().write(folder)
    write_json(folder / "config.json", settings)
    config = AutoConfig.from_pretrained(folder)
    model = randomise(AutoModelForCausalLM.from_config(config, attn_implementation="eager")).eval()
    model.save_pretrained(folder)
    write_json(folder / "config.json", settings)
    return model


def error_of(found, expected):
    return float(abs(found - expected).max() / abs(expected).max())


def divergence(found, expected):
    found, expected = (torch.from_numpy(logits).log_softmax(-1) for logits in (found, expected))
    return float((expected.exp() * (expected - found)).sum(-1).mean())
