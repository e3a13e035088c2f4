"""Tool calls in each family's syntax. What a model would write comes from its template, where that has it."""

import json
import os
import random

import pytest
from c_api import LinnetError
from grammar_support import INVALID_ARGUMENT, MALFORMED, UNSUPPORTED, VARIED_SCHEMAS, validate
from reply_support import LENGTH, NAMED, NONE, REQUIRED, STOP, THINK_OFF, TOOL_CALLS, families_fixture
from tiny_llama import CHATML

# These two are written after the forms that Phi-4-mini's and Mistral Nemo's makers describe.
PHI_4 = (
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}"
    "{% if m.tools %}<|tool|>{{ m.tools }}<|/tool|>{% endif %}<|end|>{% endfor %}<|assistant|>"
)
OLDER_MISTRAL = (
    "{% if tools %}[AVAILABLE_TOOLS]{{ tools | tojson }}[/AVAILABLE_TOOLS]{% endif %}{% for m in messages %}"
    "{% if m.tool_calls %}[TOOL_CALLS]{{ m.tool_calls | map(attribute='function') | list | tojson }}</s>"
    "{% else %}[INST]{{ m.content }}[/INST]{% endif %}{% endfor %}"
)
FAMILIES = {
    "hermes": ["Qwen-Qwen2.5-7B-Instruct"],
    "qwen3": ["Qwen-Qwen3-0.6B"],
    "qwen3.5": ["Qwen3.5-4B"],
    "llama": ["meta-llama-Llama-3.2-3B-Instruct"],
    "gemma4": ["google-gemma-4-31B-it"],
    "mistral": ["mistralai-Ministral-3-14B-Reasoning-2512"],
    "older mistral": [OLDER_MISTRAL],
    "lfm2": ["LFM2.5-Instruct", "<|tool_call_start|>", "<|tool_call_end|>"],
    "phi4": [PHI_4, "<|tool_call|>", "<|/tool_call|>"],
    "smollm3": ["HuggingFaceTB-SmolLM3-3B", "<tool_call>", "</tool_call>"],
    "chatml": [CHATML],
    "gemma2": ["google-gemma-2-2b-it"],
    "gemma3": ["google-gemma-3"],
    "phi3.5": ["microsoft-Phi-3.5-mini-instruct"],
}
NATIVE = list(FAMILIES)[:7]
SYNTAXES = ["hermes", "qwen3.5", "llama", "gemma4", "mistral", "older mistral", "lfm2", "phi4", "chatml"]
ENDS = ["<|im_end|>", "<|eot_id|>", "<|tool_response>", "</s>"]


def tool(name, **parameters):
    return {
        "type": "function",
        "function": {"name": name, "description": "Does it", "parameters": parameters},
    }


# In the order of the alphabet, in which Gemma's template writes them.
PROPERTIES = {
    "city": {"type": "string"},
    "code": {"type": "string", "maxLength": 50000},
    "days": {"type": "array", "items": {"type": "number"}},
    "exact": {"type": "boolean"},
    "note": {"anyOf": [{"type": "string", "maxLength": 2000}, {"type": "null"}]},
    "where": {"type": "object"},
}
TOOLS = [
    tool("sky.weather", type="object", properties=PROPERTIES, required=["city"]),
    tool("now", type="object", properties={}),
]
ARGUMENTS = {
    "city": 'Ré "x"\n}) <b>\\',
    "code": "007",
    "days": [1, -2.5],
    "exact": True,
    "note": None,
    "where": {"a": ["b, c: True", False]},
}
CALLS = [("sky.weather", ARGUMENTS), ("now", {})]
USER = {"role": "user", "content": "Go"}


def assistant(calls):
    listed = [
        {"id": f"call{index:05}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for index, (name, arguments) in enumerate(calls)
    ]
    return {"role": "assistant", "content": "", "tool_calls": listed}


def results(calls):
    return [
        {"role": "tool", "content": f"R{index}", "tool_call_id": f"call{index:05}"}
        for index in range(len(calls))
    ]


@pytest.fixture(scope="module")
def families(linnet, public_data, tmp_path_factory):
    return families_fixture(linnet, public_data, tmp_path_factory, FAMILIES)


def calls_for(name):
    return CALLS[:1] if name == "llama" else CALLS


def as_written(name, family, calls):
    objects = [{"name": one, "arguments": arguments} for one, arguments in calls]
    if name == "lfm2":
        # Python's literals, with JSON's strings.
        def literal(value):
            if isinstance(value, dict):
                return "{" + ", ".join(f"{literal(key)}: {literal(one)}" for key, one in value.items()) + "}"
            if isinstance(value, list):
                return "[" + ", ".join(map(literal, value)) + "]"
            return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)

        listed = (
            f"{one}({', '.join(f'{k}={literal(v)}' for k, v in given.items())})" for one, given in calls
        )
        return f"<|tool_call_start|>[{', '.join(listed)}]<|tool_call_end|>"
    if name == "smollm3":
        return "\n".join(
            f"<tool_call>\n{json.dumps(one, ensure_ascii=False)}\n</tool_call>" for one in objects
        )
    if name not in NATIVE:
        start, end = (
            ("<|tool_call|>", "<|/tool_call|>") if name == "phi4" else ("<tool_call>", "</tool_call>")
        )
        return start + json.dumps(objects, ensure_ascii=False) + end
    prompt = family.render([USER], tools=TOOLS, add_generation_prompt=True, enable_thinking=False)
    whole = family.render([USER, assistant(calls)], tools=TOOLS, enable_thinking=False)
    shared = len(os.path.commonprefix([prompt, whole]))
    text = whole[whole.rindex("<|tool_call>", 0, shared + 12) if name == "gemma4" else shared :].rstrip()
    return next(text.removesuffix(end) for end in ENDS if text.endswith(end))


def ask(family, script, **chat):
    return family.reply(script, {"tools": TOOLS, "think": THINK_OFF} | chat)


@pytest.mark.parametrize(
    ("name", "are_special"), [*((name, True) for name in FAMILIES), *((name, False) for name in NATIVE)]
)
def test_calls_after_prose_stream_one_by_one(families, name, are_special):
    family, calls = families(name, are_special), calls_for(name)
    script = "I will <look>.\n" + as_written(name, family, calls)
    reply = ask(family, script)
    assert reply.raw == script
    assert (reply.text, reply.calls, reply.finish) == ("I will <look>.", calls, TOOL_CALLS)
    assert [index for _, index in reply.chunks if index is not None] == list(range(len(calls)))
    assert len(set(reply.ids)) == reply.result.tool_calls == len(calls)
    assert reply.chunks[0][0] == "I"
    if len(calls) > 1:
        assert [index for _, index in reply.chunks].index(0) < len(reply.chunks) - 8


@pytest.mark.parametrize("name", SYNTAXES)
def test_what_only_looks_like_a_call_is_text(families, name):
    family = families(name)
    for calls, choice in [
        (CALLS[:1], {"tool_choice": NONE}),
        (CALLS[:1], {"tools": []}),
        ([("nowhere", {})], {}),
    ]:
        script = as_written(name, family, calls)
        reply = ask(family, script, **choice)
        shown = family.reference.decode(family.reference.encode(script), skip_special_tokens=True)
        assert (reply.text, reply.calls, reply.finish) == (shown, [], STOP)


@pytest.mark.parametrize("name", SYNTAXES)
def test_a_declared_name_binds_what_follows(families, name):
    family = families(name)
    reply = ask(family, as_written(name, family, [("sky.weather", {"city": 5, "days": "x"})]))
    assert reply.finish == TOOL_CALLS
    validate(json.dumps(reply.calls[0][1]), TOOLS[0]["function"]["parameters"])


@pytest.mark.parametrize("name", NATIVE)
def test_history_is_rendered_as_the_reference_does(families, name):
    family, calls = families(name), calls_for(name)
    messages = [USER, assistant(calls), *results(calls)]
    expected = family.render(messages, tools=TOOLS, add_generation_prompt=True)
    messages[1]["content"] = None
    assert family.prompt(messages, tools=TOOLS) == expected
    for message in messages[2:]:
        del message["tool_call_id"]
    assert family.prompt(messages, tools=TOOLS) == expected


@pytest.mark.parametrize("name", [name for name in FAMILIES if name not in NATIVE])
def test_other_templates_are_given_tools_calls_and_results(families, name):
    family = families(name)
    messages = [USER, assistant(CALLS), *results(CALLS), {"role": "user", "content": "More"}]
    prompt = family.prompt(messages, tools=TOOLS)
    parts = [json.dumps(TOOLS[0]["function"]), "Go", as_written(name, family, CALLS), "R0", "R1", "More"]
    places = [prompt.index(part) for part in parts]
    assert places == sorted(places)
    assert "Does it" not in family.prompt(messages, tools=TOOLS, tool_choice=NONE)


@pytest.mark.parametrize("name", ["lfm2", "gemma4", "mistral"])
def test_users_text_forms_no_mark(families, name):
    family = families(name)
    marks = set(family.reference.added_tokens_decoder)
    counts = []
    for text in ("plain", family.spelling(sorted(marks))):
        messages = [USER, assistant([("sky.weather", {"city": text})]), {"role": "tool", "content": text}]
        tools = [{"name": "sky.weather", "description": text}]
        counts.append(
            [token for token in family.session.tokenize_chat(messages, tools=tools) if token in marks]
        )
    assert counts[0] == counts[1]
    opening = {"lfm2": "<|tool_call_start|>", "gemma4": "<|tool_call>", "mistral": "[TOOL_CALLS]"}[name]
    assert family.reference.convert_tokens_to_ids(opening) in counts[0]


def wild_parameters():
    """Each varied schema as the parameters if it can be, and as a parameter."""
    for schema in VARIED_SCHEMAS:
        if schema.get("type") == "object" or "$defs" in schema:
            yield schema
        else:
            yield {"type": "object", "properties": {"v": schema, 'odd "n": =>': schema}, "required": ["v"]}
    yield {
        "type": "object",
        "properties": {"v": {"enum": ["1", "None", "[", 1, None, "x"]}},
        "required": ["v"],
    }
    yield {
        "properties": {"v": {"type": ["string", "integer"], "minimum": 10, "minLength": 3}},
        "required": ["v"],
    }


@pytest.mark.parametrize(
    ("name", "are_special"), [*((name, True) for name in SYNTAXES), ("gemma4", False), ("qwen3.5", False)]
)
def test_wild_calls_with_tight_limits_are_all_valid(families, name, are_special):
    family, rng, seen = families(name, are_special), random.Random(1), set()
    for seed, schema in enumerate(wild_parameters()):
        chat = {"tools": [tool("f", **schema)], "tool_choice": REQUIRED, "think": THINK_OFF}
        for again in range(3):
            limit = (
                rng.randint(420, 460)
                if schema.get("title") in ("Receipt", "Visit")
                else rng.randint(170, 230)
            )
            reply = family.reply(
                None, chat, temperature=2, has_seed=True, seed=3 * seed + again, max_tokens=limit
            )
            assert (reply.finish, reply.text) == (TOOL_CALLS, ""), reply.raw
            for _, arguments in reply.calls:
                validate(json.dumps(arguments), schema | {"type": "object"})
                seen.add(json.dumps(arguments))
    assert len(seen) > 50


@pytest.mark.parametrize("name", [name for name in SYNTAXES if name != "llama"])
def test_a_call_need_not_be_followed_by_another(families, name):
    family = families(name)
    call, unknown = (as_written(name, family, calls) for calls in (CALLS[:1], [("nowhere", {})]))
    for script, text, count in [(call + "\n", "", 1), (f"A. {call} B.\n{call}", "A. B.", 2)]:
        reply = ask(family, script)
        assert (reply.raw, reply.text, reply.calls) == (script, text, CALLS[:1] * count)
    reply = ask(family, f"{call}\n{unknown}")
    assert (reply.calls, "nowhere" in reply.text) == (CALLS[:1], True)
    assert ask(family, call + "\n", tool_choice=REQUIRED).calls == CALLS[:1]


def test_content_that_only_starts_as_a_call_stays_content(families):
    family = families("llama")
    for rest in ('{"zzz": 1}', "7", '{"city": "x"}, "more": 1'):
        script = '{"name": "sky.weather", "parameters": ' + rest + "}"
        reply = family.reply(script, {"tools": TOOLS}, {"type": "object"})
        assert (reply.text, reply.calls) == (script, [])
    assert (
        family.reply(as_written("llama", family, CALLS[:1]), {"tools": TOOLS}, {"type": "object"}).calls
        == CALLS[:1]
    )


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"properties": {"v": {}}}, "2024-01-05"),
        *(
            ({"properties": {"v": {"type": ["string", "integer"]}}}, one)
            for one in ("555-1234", "007", "1.5", 7)
        ),
        ({"anyOf": [{"properties": {"v": {"type": "string"}}}, {"properties": {"w": {}}}]}, "12345"),
        ({"properties": {"v": {"type": "string", "minLength": 1}}}, "<b>x</b>"),
    ],
)
def test_ordinary_values_between_tags(families, schema, value):
    family, calls = families("qwen3.5"), [("f", {"v": value})]
    assert ask(family, as_written("qwen3.5", family, calls), tools=[tool("f", **schema)]).calls == calls


def test_choices(families):
    family = families("hermes")
    both = as_written("hermes", family, CALLS)
    assert ask(family, "No.").text == "No."
    assert ask(family, "No.", tool_choice=REQUIRED).finish == TOOL_CALLS
    assert ask(family, both, tool_choice=REQUIRED).calls == CALLS
    assert ask(family, both, one_tool_call=True).calls == CALLS[:1]
    assert ask(family, both, tool_choice=NAMED, tool_name="now").calls == [("now", {})]
    bare = [{"name": "now"}, {"name": "sky.weather", "input_schema": TOOLS[0]["function"]["parameters"]}]
    assert ask(family, both, tools=bare).calls == CALLS


def test_a_schema_and_stops_apply_to_the_text_alone(families):
    family, schema = families("hermes", False), {"type": "array", "items": {"type": "string"}}
    both = as_written("hermes", family, CALLS)
    assert family.reply(both, {"tools": TOOLS}, schema, stops=["city"]).calls == CALLS
    assert family.reply('["<tool_call>"]', {"tools": TOOLS}, schema).text == '["<tool_call>"]'
    chunks = family.reply("A." + both, {"tools": TOOLS}, stops=[". "]).chunks
    assert "".join(text for text, _ in chunks[: chunks.index(("", 0))]) == "A."
    reply = family.reply("A city." + both, {"tools": TOOLS}, stops=["city"])
    assert (reply.text, reply.calls, reply.finish) == ("A ", [], STOP)


def test_every_limit_gives_text_or_a_whole_call(families):
    family, endings = families("chatml"), set()
    script = as_written("chatml", family, CALLS[:1])
    for limit in range(1, 130, 3):
        reply = family.reply(script, {"tools": TOOLS}, max_tokens=limit)
        endings.add((reply.finish, reply.result.steered))
        if reply.calls:
            validate(json.dumps(reply.calls[0][1]), TOOLS[0]["function"]["parameters"])
        else:
            assert reply.text == reply.raw
    assert endings == {(LENGTH, False), (TOOL_CALLS, True)}


@pytest.mark.parametrize(
    ("chat", "status", "message"),
    [
        ({"tools": {}}, MALFORMED, "JSON list"),
        ({"tools": [{"description": "x"}]}, MALFORMED, 'tool 1: "name" is missing'),
        ({"tools": [{"name": "a b"}]}, INVALID_ARGUMENT, 'not "a b"'),
        ({"tools": [{"name": "a"}] * 2}, INVALID_ARGUMENT, 'two are named "a"'),
        ({"tools": [{"type": "web_search"}]}, UNSUPPORTED, "web_search"),
        ({"tools": [tool("a", type="string")]}, INVALID_ARGUMENT, 'the tool "a": its parameters'),
        ({"tools": [tool("a", properties={"b": {"uniqueItems": True}})]}, UNSUPPORTED, "#/properties/b"),
        (
            {"tools": [tool("a", required=["b"], additionalProperties=False)]},
            INVALID_ARGUMENT,
            'of the tool "a"',
        ),
        ({"tool_choice": REQUIRED}, INVALID_ARGUMENT, "no tool"),
        (
            {"tools": TOOLS, "tool_choice": NAMED, "tool_name": "then"},
            INVALID_ARGUMENT,
            'no tool named "then"',
        ),
    ],
)
def test_refusals(families, chat, status, message):
    with pytest.raises(LinnetError, match=message) as refusal:
        families("hermes").reply("No.", chat)
    assert refusal.value.status == status


def test_lenient_tools_go_without(families):
    chat = {"tools": [tool("a", properties={"b": {"uniqueItems": True}})], "lenient_tools": True}
    assert families("hermes").reply(None, chat | {"tool_choice": REQUIRED}, max_tokens=80).calls
