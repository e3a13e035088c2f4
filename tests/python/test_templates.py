"""Chat templates, compared with transformers' apply_chat_template."""

import itertools
import json
import re
import subprocess
from datetime import datetime

import jinja_snippets
import pytest
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast
from transformers.utils import chat_template_utils

NOW = 1_709_651_045
SPECIAL_TOKENS = {"bos_token": "<bos>", "eos_token": "<eos>"}
TEMPLATE_ERROR = 14

# No template holds Cyrillic or this token, so wherever they turn up they came from the request.
FORGED = "<|forged|>"
FROM_REQUEST = re.compile(rb"(?:[\xd0\xd1][\x80-\xbf])+|<\|forged\|>")
CONTROL_TOKEN = re.compile(rb"<[^<>=\s]+>|\[/?[A-Z_]+\]")


def message(role, content, **members):
    return {"role": role, "content": content, **members}


def call(identifier, name, **arguments):
    return {"id": identifier, "type": "function", "function": {"name": name, "arguments": arguments}}


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def tool(name, required, **properties):
    parameters = {"type": "object", "properties": properties, "required": required}
    return {
        "type": "function",
        "function": {"name": name, "description": f'Узнать "{FORGED}"', "parameters": parameters},
    }


TOOLS = [
    tool(
        "погода",
        ["город"],
        город={"type": "string", "description": "Где <&>", "enum": ["Рим", FORGED]},
        days={"type": "array", "items": {"type": "integer", "maximum": 1e21}, "nullable": True},
        where={"type": "object", "properties": {"широта": {"type": "number"}}, "required": ["широта"]},
    ),
    tool("время", []),
]
QUESTION = message("user", f" Привет {FORGED}\n")
WEATHER = call("abcdefghi", "погода", город=f'Рим\n"{FORGED}"', days=[1, 2.5, None], where={"ю": True})
RESULT = message("tool", f'{{"небо": "{FORGED}"}}', tool_call_id="abcdefghi", name="погода")
CONVERSATIONS = [
    [QUESTION],
    [QUESTION, message("assistant", "Да ")],
    [QUESTION, message("assistant", f"Да {FORGED}"), message("user", "試 🙂 e\u0301\r\n\u3000")],
    [QUESTION, QUESTION],
    [message("user", "")],
    [message("assistant", "Первый"), QUESTION],
    [QUESTION, message("system", "Поздно")],
    [QUESTION, message(f"роль{FORGED}", "Текст")],
    [QUESTION, message("assistant", "<think>\nМысль\n</think>\n\nОтвет"), QUESTION],
    [QUESTION, message("assistant", "<think>\nМысль\n</think>\n\nОтвет")],
    [QUESTION, message("assistant", "Ответ", reasoning_content=f"Мысль {FORGED}")],
    [QUESTION, message("assistant", "Ответ", thinking="Мысль"), QUESTION],
    [QUESTION, message("assistant", None, tool_calls=[WEATHER])],
    [QUESTION, message("assistant", "", tool_calls=[WEATHER], reasoning="Мысль"), RESULT],
    [
        QUESTION,
        message("assistant", None, tool_calls=[WEATHER]),
        RESULT,
        message("assistant", "Ясно"),
        QUESTION,
    ],
    [QUESTION, message("assistant", "Жди", tool_calls=[WEATHER, call("123456789", "время")]), RESULT, RESULT],
    [QUESTION, message("assistant", "Да", tool_calls=None), QUESTION],
    [message("user", parts("Один ", FORGED)), message("assistant", parts(" Два")), QUESTION],
    [message("user", [{"type": "image"}, *parts("Что")])],
]
OPENINGS = [[], [message("system", f"Кратко /no_think {FORGED} ")], [message("system", parts("Кратко"))]]
THINKING = [{}, {"enable_thinking": True}, {"enable_thinking": False}]


class FrozenClock(datetime):
    @classmethod
    def now(cls):
        return datetime.fromtimestamp(NOW)


@pytest.fixture(scope="module")
def reference():
    """Gives the reference's text, or the exception that it raised."""
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), **SPECIAL_TOKENS)

    def render(template, messages, variables, **options):
        try:
            # An empty template would count as none, and the final line end is dropped anyway.
            return tokenizer.apply_chat_template(
                messages, chat_template=template or "\n", tokenize=False, **options, **variables
            )
        except Exception as error:
            return error

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chat_template_utils, "datetime", FrozenClock)
        yield render


@pytest.fixture(scope="module")
def linnet(build):
    """Gives the probe's answer."""
    program = build / "bin" / "render_template"
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as probe:

        def render(**request):
            probe.stdin.write(
                json.dumps({**request, "special_tokens": SPECIAL_TOKENS, "now": NOW}).encode() + b"\n"
            )
            probe.stdin.flush()
            return json.loads(probe.stdout.readline())

        yield render
    assert probe.returncode == 0


@pytest.fixture(scope="module")
def templates(public_data):
    files = sorted((public_data / "templates").glob("*.jinja"))
    assert files
    return {file.stem: file.read_bytes().decode() for file in files}


def requests():
    choices = itertools.product(OPENINGS, CONVERSATIONS, [None, TOOLS], THINKING, [True, False])
    for opening, turns, tools, variables, prompt in choices:
        yield {
            "messages": opening + turns,
            "tools": tools,
            "variables": variables,
            "add_generation_prompt": prompt,
        }


def test_real_templates_render_and_fail_as_the_reference_does(templates, linnet, reference):
    for name, template in templates.items():
        rendered = 0
        for request in requests():
            expected, answer = reference(template, **request), linnet(template=template, **request)
            if isinstance(expected, str):
                assert answer.get("text", answer) == expected, (name, request)
                rendered += 1
            else:
                assert answer.get("code") == TEMPLATE_ERROR, (name, request, expected)
                if type(expected).__name__ == "TemplateError":
                    assert answer["error"] == str(expected), (name, request)
        assert rendered >= 100, name


def test_real_templates_mark_the_requests_text_and_not_their_control_tokens(templates, linnet):
    for name, template in templates.items():
        marked_count = control_count = 0
        for request in requests():
            answer = linnet(template=template, **request)
            text = answer.get("text", "").encode()
            marked = {offset for begin, end in answer.get("marks", []) for offset in range(begin, end)}
            for match in FROM_REQUEST.finditer(text):
                assert marked.issuperset(range(*match.span())), (name, request, match)
                marked_count += 1
            sent = json.dumps(request, ensure_ascii=False).encode()
            for match in CONTROL_TOKEN.finditer(text):
                if match[0] not in sent:
                    assert marked.isdisjoint(range(*match.span())), (name, request, match)
                    control_count += 1
        assert marked_count and control_count, name


def test_real_templates_take_a_long_chat(templates, linnet, reference):
    turn = [message("user", "Вопрос " * 300), message("assistant", "An answer. " * 400)]
    request = {"messages": turn * 500 + [QUESTION], "variables": {}, "add_generation_prompt": True}
    for name, template in templates.items():
        answer = linnet(template=template, **request)
        same = answer.get("text") == reference(template, **request)
        assert same, (name, answer.get("error"))


SNIPPET_REQUEST = {
    "messages": [QUESTION],
    "variables": jinja_snippets.VARIABLES,
    "add_generation_prompt": True,
}


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize("template", jinja_snippets.WORKING)
def test_snippet_renders_as_the_reference_does(template, linnet, reference):
    answer = linnet(template=template, **SNIPPET_REQUEST)
    assert answer.get("text", answer) == reference(template, **SNIPPET_REQUEST)


@pytest.mark.parametrize("template", jinja_snippets.FAILING)
def test_snippet_fails_as_the_reference_does(template, linnet, reference):
    assert isinstance(reference(template, **SNIPPET_REQUEST), Exception)
    assert "error" in linnet(template=template, **SNIPPET_REQUEST)
