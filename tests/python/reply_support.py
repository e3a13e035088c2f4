"""A model of random weights with a family's template and marks, which can be made to say a given text."""

import ctypes as c
import json
import re
from types import SimpleNamespace

import c_api as api
from tiny_llama import TinyLlama
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoTokenizer

STOP, LENGTH, CANCELLED, TOOL_CALLS = range(4)
AUTO, NONE, REQUIRED, NAMED = range(4)
THINK_ON, THINK_OFF = 1, 2
MARK = re.compile(
    r"<\|[^<>\s]+>|<[a-z_]+\|>|</?(?:think|tool_call|start_of_turn|end_of_turn)>|\[/?[A-Z_]{4,}\]"
)
# Tokens that run across the borders between a reply's parts.
STRADDLERS = [
    ">\n",
    ">\n\n",
    ">{",
    ">[",
    ">[{",
    '",',
    '"}',
    '"}}',
    "}}",
    "}]",
    "}]<",
    ".<",
    ".\n",
    "\n<",
    '{"',
    ' {"',
]


def write_family(folder, template, marks=(), are_special=True):
    """With `are_special` the marks are control tokens, and otherwise ordinary text."""
    special = sorted({*MARK.findall(template), *marks}) if are_special else []
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    pieces = sorted(byte_level.alphabet())
    longer = [byte_level.pre_tokenize_str(text)[0][0] for text in STRADDLERS]
    merges = list(dict.fromkeys((one[:end], one[end]) for one in longer for end in range(1, len(one))))
    pieces += ["".join(merge) for merge in merges]
    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer, tokenizer.decoder = byte_level, decoders.ByteLevel()
    tokenizer.add_special_tokens(["<s>", "</s>", *special])
    size = tokenizer.get_vocab_size()
    llama = TinyLlama(vocab_size=size, bos_token_id=len(pieces), eos_token_id=len(pieces) + 1)
    llama.config["max_position_embeddings"] = 4096
    llama.tokenizer_config["chat_template"] = template
    tokenizer.save(str(llama.write(folder) / "tokenizer.json"))
    return folder


class Family:
    def __init__(self, linnet, folder):
        self.reference = AutoTokenizer.from_pretrained(folder)
        self.path = linnet.compile(folder, folder / "model.linnet")
        self.session = linnet.open(self.path, speculation=1)

    def spelling(self, tokens):
        return self.reference.decode(tokens, clean_up_tokenization_spaces=False)

    def prompt(self, messages, **fields):
        return self.spelling(self.session.tokenize_chat(messages, **fields))

    def render(self, messages, **variables):
        return self.reference.apply_chat_template(messages, tokenize=False, **variables)

    def reply(self, script=None, chat=None, schema=None, stops=(), **settings):
        """The callback moves a huge bias to the next token of `script`. A grammar still comes first."""
        session, bias = self.session, (api.TokenValue * 1)()
        reply = SimpleNamespace(text="", reasoning="", calls=[], ids=[], tokens=[], chunks=[])

        def aim():
            said = self.spelling(reply.tokens).rstrip("\ufffd")
            if script.startswith(said) and said != self.spelling(reply.tokens):
                rest = self.reference.encode(script[len(said) :])[1:]  # Within a character of two bytes.
            else:
                rest = self.reference.encode(script[len(said) :]) if script.startswith(said) else []
            bias[0] = api.TokenValue([*rest, self.reference.eos_token_id][0], 1000)

        @api.OnChunk
        def collect(_, pointer):
            chunk = pointer[0]
            reply.text += str(chunk.text)
            reply.reasoning += str(chunk.reasoning)
            reply.chunks.append((str(chunk.text), chunk.tool_call_index if chunk.tool_call else None))
            if chunk.tool_call:
                reply.calls.append((str(chunk.tool_call[0].name), str(chunk.tool_call[0].arguments)))
                reply.ids.append(str(chunk.tool_call[0].id))
            if chunk.token >= 0:
                reply.tokens.append(chunk.token)
                if script is not None:
                    aim()
            return True

        defaults = {"top_p": 1, "repeat_penalty": 1, "max_tokens": 600}
        options = api.sized(api.GenerateOptions, on_chunk=collect, **(defaults | settings))
        options.stops, options.stop_count = (api.Text * len(stops))(*map(api.Text.of, stops)), len(stops)
        if script is not None:
            options.logit_bias, options.logit_bias_count = bias, 1
            aim()
        source = api.sized(api.GrammarOptions, source=api.Text.of(json.dumps(schema)))
        grammar = schema and api.create(session.api.linnet_grammar_compile, session.model, c.byref(source))
        options.grammar, reply.result = grammar, api.sized(api.GenerateResult)
        request = api.chat_of([{"role": "user", "content": "Go"}], **(chat or {}))
        try:
            arguments = (c.byref(request), c.byref(options), c.byref(reply.result))
            api.call(session.api.linnet_session_chat, session.session, *arguments)
        finally:
            session.api.linnet_grammar_close(grammar)
        reply.calls = [(name, json.loads(arguments)) for name, arguments in reply.calls]
        reply.finish, reply.raw = reply.result.finish_reason, self.spelling(reply.tokens)
        return reply


def families_fixture(linnet, public_data, tmp_path_factory, table):
    """Makes each family on first use. An entry is a template's file or text, and more marks."""
    made = {}

    def family(name, are_special=True):
        if (name, are_special) not in made:
            template, *marks = table[name]
            if "{" not in template:
                template = (public_data / "templates" / f"{template}.jinja").read_text()
            folder = write_family(tmp_path_factory.mktemp("family"), template, marks, are_special)
            made[name, are_special] = Family(linnet, folder)
        return made[name, are_special]

    return family
