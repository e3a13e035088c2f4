"""Reads a Llama's weights from a GGUF file, under the names and in the order that transformers uses.

The header is parsed here because gguf.GGUFReader spends seconds on the vocabulary, which is not needed.
"""

import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from gguf.constants import GGML_QUANT_SIZES, GGMLQuantizationType, GGUFValueType, LlamaFileType
from gguf.quants import dequantize
from numpy.typing import NDArray

NUMBER_FORMATS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}  # By GGUFValueType.
MODULES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "output": "lm_head",
    "attn_norm": "input_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "attn_output": "self_attn.o_proj",
    **{f"attn_{part}": f"self_attn.{part}_proj" for part in "qkv"},
    **{f"ffn_{part}": f"mlp.{part}_proj" for part in ("gate", "up", "down")},
}
HEAD_COUNTS = {"attn_q": "llama.attention.head_count", "attn_k": "llama.attention.head_count_kv"}


def read_number(file: BinaryIO, code: str) -> Any:
    return struct.unpack("<" + code, file.read(struct.calcsize(code)))[0]


def read_value(file: BinaryIO, kind: int) -> Any:
    if kind == GGUFValueType.STRING:
        return file.read(read_number(file, "Q")).decode(errors="replace")
    if kind == GGUFValueType.ARRAY:
        element_kind = read_number(file, "I")
        return [read_value(file, element_kind) for _ in range(read_number(file, "Q"))]
    return read_number(file, NUMBER_FORMATS[kind])


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    coding: GGMLQuantizationType
    offset: int

    @classmethod
    def read(cls, file: BinaryIO) -> "Tensor":
        name = read_value(file, GGUFValueType.STRING)
        shape = [read_number(file, "Q") for _ in range(read_number(file, "I"))]
        return cls(
            name, tuple(shape[::-1]), GGMLQuantizationType(read_number(file, "I")), read_number(file, "Q")
        )

    @property
    def stored_bytes(self) -> int:
        block_weights, block_bytes = GGML_QUANT_SIZES[self.coding]
        return int(math.prod(self.shape) // block_weights * block_bytes)

    @property
    def module(self) -> str:
        return self.name.split(".")[-2]

    @property
    def transformers_name(self) -> str:
        parts = self.name.split(".")
        layer = f"model.layers.{parts[1]}." if parts[0] == "blk" else ""
        return f"{layer}{MODULES.get(self.module, self.module)}.{parts[-1]}"


class GgufWeights:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            try:
                _, _, tensor_count, key_count = struct.unpack("<4sIQQ", file.read(24))
                self.metadata = {
                    read_value(file, GGUFValueType.STRING): read_value(file, read_number(file, "I"))
                    for _ in range(key_count)
                }
                tensors = [Tensor.read(file) for _ in range(tensor_count)]
            except (struct.error, KeyError, ValueError) as problem:
                raise SystemExit(f"{path} has a damaged header: {problem}") from problem
            self.data_start = file.tell() + -file.tell() % self.metadata.get("general.alignment", 32)
        if self.metadata.get("general.architecture") != "llama":
            raise SystemExit(f"{path} holds no Llama model")
        if any(self.data_start + t.offset + t.stored_bytes > path.stat().st_size for t in tensors):
            raise SystemExit(f"{path} is cut short")
        # transformers derives the rotary frequencies from the source's config.
        self.tensors = [tensor for tensor in tensors if not tensor.name.startswith("rope_")]

    @property
    def type_name(self) -> str:
        return str(LlamaFileType(self.metadata["general.file_type"]).name.split("_", 1)[1])

    @property
    def layer_bits(self) -> float:
        matrices = [t for t in self.tensors if t.name.startswith("blk.") and len(t.shape) == 2]
        return 8 * sum(t.stored_bytes for t in matrices) / sum(math.prod(t.shape) for t in matrices)

    def floats(self, tensor: Tensor) -> NDArray[np.float32]:
        stored = np.fromfile(self.path, np.uint8, tensor.stored_bytes, offset=self.data_start + tensor.offset)
        values: NDArray[np.float32] = dequantize(stored.reshape(*tensor.shape[:-1], -1), tensor.coding)
        if tensor.module in HEAD_COUNTS:
            # llama.cpp rotates neighbouring rows of a head together, and transformers its two halves.
            heads = self.metadata.get(HEAD_COUNTS[tensor.module], self.metadata[HEAD_COUNTS["attn_q"]])
            values = values.reshape(heads, -1, 2, *tensor.shape[1:]).swapaxes(1, 2)
        return values.reshape(tensor.shape)
