"""Runs a model in transformers in float32, with its own weights or with a GGUF file's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from gguf_weights import GgufWeights
from numpy.typing import NDArray
from transformers import AutoModelForCausalLM, logging


class FloatModel:
    def __init__(self, source: Path, threads: int | None) -> None:
        logging.disable_progress_bar()
        if threads:
            torch.set_num_threads(threads)
        self.model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32).requires_grad_(False)

    def replace_weights(self, weights: GgufWeights) -> None:
        tensors = {tensor.transformers_name: tensor for tensor in weights.tensors}
        head, embedding = self.model.lm_head, self.model.model.embed_tokens
        # A file may hold a head of its own even where the source ties it to the embedding.
        if "lm_head.weight" not in tensors:
            head.weight = embedding.weight
        elif head.weight is embedding.weight:
            head.weight = torch.nn.Parameter(torch.empty_like(embedding.weight), requires_grad=False)

        parameters = dict(self.model.named_parameters())
        wanted = {(name, tuple(parameter.shape)) for name, parameter in parameters.items()}
        if differences := wanted ^ {(name, tensor.shape) for name, tensor in tensors.items()}:
            raise SystemExit(f"{weights.path} is of another model: {min(differences)[0]} does not match")
        for name, parameter in parameters.items():
            parameter.copy_(torch.from_numpy(weights.floats(tensors[name])))

    def logits(self, windows: list[list[int]]) -> Iterator[NDArray[np.float32]]:
        for window in windows:
            with torch.inference_mode():
                logits = self.model(torch.tensor([window]), use_cache=False).logits[0]
            yield logits.numpy()
