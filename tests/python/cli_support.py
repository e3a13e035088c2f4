"""Runs the command line in a home folder of its own."""

import functools
import json
import os
import subprocess
from pathlib import Path

TIMEOUT = 300


class Linnet:
    def __init__(self, build, home):
        self.program = build / "bin" / "linnet"
        self.home = Path(home)
        # The hub is a closed port on this machine, so that no test can download by accident.
        self.environment = os.environ | {"LINNET_HOME": str(home), "HF_ENDPOINT": "http://127.0.0.1:1"}
        self.environment |= {
            "HF_HOME": str(self.home.parent / "hub-home"),
            "HF_HUB_CACHE": "",
            "HF_TOKEN": "",
        }

    def command(self, *arguments):
        return [str(part) for part in (self.program, *arguments)]

    def start(self, *arguments, **overrides):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(self.command(*arguments), **(pipes | {"env": self.environment} | overrides))

    def run(self, *arguments, stdin=b"", status=0):
        """Returns standard output and standard error, having checked the exit status."""
        done = subprocess.run(
            self.command(*arguments), input=stdin, env=self.environment, capture_output=True, timeout=TIMEOUT
        )
        assert done.returncode == status, done.stderr.decode()
        return done.stdout.decode(), done.stderr.decode()

    def json(self, *arguments, stdin=b""):
        return json.loads(self.run(*arguments, "--json", stdin=stdin)[0])

    def create(self, name, modelfile):
        """Paths in it start from the home's parent."""
        (self.home.parent / "Modelfile").write_text(modelfile)
        self.run("create", name, "-f", self.home.parent / "Modelfile")

    def refusal(self, *arguments, stdin=b"", status=1):
        """The message of a command that must fail and print no result."""
        output, message = self.run(*arguments, stdin=stdin, status=status)
        assert output == ""
        return message


@functools.cache
def compiled_once(build, source, folder):
    """A Linnet, and the exact model that it compiled and so trusts. Test files share them."""
    linnet = Linnet(build, folder / "home")
    folder.mkdir()
    model = folder / "f32.linnet"
    linnet.run("compile", source, "-o", model, "--weights", "f32")
    return linnet, model


def write_small_source(folder, tokenizer_from, seed=0, vocabulary=49152):
    """A one-layer Llama with random weights, which compiles in a moment."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(seed)
    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.2,
        tie_word_embeddings=True,
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).write_bytes((tokenizer_from / name).read_bytes())
    return folder
