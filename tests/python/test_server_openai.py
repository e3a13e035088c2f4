"""OpenAI's routes, through its own Python client."""

import json

import openai
import pydantic
import pytest
from server_support import CAPITAL, WEATHER

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # The client says so of /v1/completions.

SMOL = {"model": "smol", "temperature": 0}
ASK_WEATHER = [{"role": "user", "content": "What is the weather in Paris?"}]


class City(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=20)
    stars: int = pydantic.Field(ge=1, le=5)


def test_chat_streamed_and_not(server):
    whole = server.openai.chat.completions.create(**SMOL, messages=CAPITAL, max_completion_tokens=7)
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == (
        "The capital of France is Paris.",
        "length",
    )
    parts = [{"role": "user", "content": [{"type": "text", "text": CAPITAL[0]["content"]}]}]
    request = SMOL | {
        "messages": parts,
        "max_tokens": 7,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    first, *pieces, finish, usage = chunks = list(server.openai.chat.completions.create(**request))
    assert first.choices[0].delta.role == "assistant" and len({one.id for one in chunks}) == 1
    assert "".join(one.choices[0].delta.content for one in pieces) == whole.choices[0].message.content
    assert (finish.choices[0].finish_reason, usage.choices, usage.usage.total_tokens) == (
        "length",
        [],
        whole.usage.prompt_tokens + 7,
    )
    assert usage.usage.prompt_tokens_details.cached_tokens == whole.usage.prompt_tokens - 1
    assert server.ask("/v1/chat/completions", request).text.endswith("}\n\ndata: [DONE]\n\n")


def test_log_probabilities_match_transformers(server, smollm2):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    prompt = AutoTokenizer.from_pretrained(smollm2).apply_chat_template(CAPITAL, add_generation_prompt=True)[
        "input_ids"
    ]
    logits = AutoModelForCausalLM.from_pretrained(smollm2, dtype="float32")(torch.tensor([prompt])).logits[
        0, -1
    ]
    expected = pytest.approx(logits.log_softmax(0).topk(2).values.tolist(), abs=0.2)
    chat = server.openai.chat.completions.create(
        **SMOL, messages=CAPITAL, max_tokens=1, logprobs=True, top_logprobs=2
    )
    [first] = chat.choices[0].logprobs.content
    assert [one.logprob for one in first.top_logprobs] == expected and bytes(first.bytes) == b"The"
    plain = (
        server.openai.completions.create(**SMOL, prompt=prompt, max_tokens=2, logprobs=2).choices[0].logprobs
    )
    assert list(plain.top_logprobs[0].values()) == expected and plain.text_offset == [0, 3]
    response = server.openai.responses.create(**SMOL, input=CAPITAL, max_output_tokens=1, top_logprobs=2)
    assert [one.logprob for one in response.output[0].content[0].logprobs[0].top_logprobs] == expected


def test_several_choices_and_prompts(server):
    request = {"model": "smol", "messages": CAPITAL, "max_tokens": 10, "temperature": 2, "seed": 3, "n": 2}
    texts = [one.message.content for one in server.openai.chat.completions.create(**request).choices]
    with server.openai.chat.completions.stream(**request) as stream:
        stream.until_done()
        assert [one.message.content for one in stream.current_completion_snapshot.choices] == texts
    assert texts[0] != texts[1]
    prompts = ["Monday, Tuesday, Wednesday,", "1, 2, 3, 4,"]
    echoed = server.openai.completions.create(**SMOL, prompt=prompts, stop=",", echo=True).choices
    assert [(one.index, one.text, one.finish_reason) for one in echoed] == [
        (0, prompts[0] + " Thursday", "stop"),
        (1, prompts[1] + " 5", "stop"),
    ]
    pieces = server.openai.completions.create(**SMOL, prompt=prompts[0], max_tokens=3, stream=True)
    assert "".join(one.choices[0].text for one in pieces) == " Thursday, Friday"
    assert (
        server.openai.completions.create(**SMOL, prompt="a", max_tokens=2, logit_bias={"28": 100})
        .choices[0]
        .text
        == ",,"
    )


def test_typed_answers(server):
    chat = server.openai.chat.completions.parse(**SMOL, messages=CAPITAL, response_format=City, max_tokens=60)
    response = server.openai.responses.parse(**SMOL, input=CAPITAL, text_format=City, max_output_tokens=60)
    assert (
        isinstance(response.output_parsed, City) and response.output_parsed == chat.choices[0].message.parsed
    )
    loose = server.openai.chat.completions.create(
        **SMOL, messages=CAPITAL, response_format={"type": "json_object"}, max_tokens=20
    )
    assert isinstance(json.loads(loose.choices[0].message.content), dict)


def test_a_tool_round_trip(server):
    request = SMOL | {"tools": [{"type": "function", "function": WEATHER}], "max_tokens": 40}
    named = {"type": "function", "function": {"name": "get_weather"}}
    [choice] = server.openai.chat.completions.create(
        **request, messages=ASK_WEATHER, tool_choice=named
    ).choices
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content, json.loads(call.function.arguments)) == (
        "tool_calls",
        None,
        {"city": "Paris"},
    )
    with server.openai.chat.completions.stream(
        **request, messages=ASK_WEATHER, tool_choice="required", parallel_tool_calls=False
    ) as stream:
        [streamed] = stream.get_final_completion().choices[0].message.tool_calls
    assert streamed.function.arguments == call.function.arguments and streamed.id != call.id
    result = {"role": "tool", "tool_call_id": call.id, "content": "It is 23 degrees in Paris."}
    after = server.openai.chat.completions.create(
        **request, messages=[*ASK_WEATHER, choice.message, result], tool_choice="none"
    )
    assert "23" in after.choices[0].message.content

    request = SMOL | {"tools": [{"type": "function", **WEATHER}], "max_output_tokens": 40}
    with server.openai.responses.stream(
        **request, input=ASK_WEATHER, tool_choice={"type": "function", "name": "get_weather"}
    ) as stream:
        [item] = stream.get_final_response().output
    assert (item.type, item.name, item.arguments) == ("function_call", "get_weather", call.function.arguments)
    output = {"type": "function_call_output", "call_id": item.call_id, "output": result["content"]}
    answer = server.openai.responses.create(**request, input=[*ASK_WEATHER, item, output], tool_choice="none")
    assert answer.output_text == after.choices[0].message.content


def test_response_events(server):
    request = SMOL | {"input": "Say hello.", "instructions": "Answer in one word.", "max_output_tokens": 100}
    with server.openai.responses.stream(**request) as stream:
        events, final = list(stream), stream.get_final_response()
    steps = "created in_progress output_item.added content_part.added output_text.delta"
    steps += " output_text.done content_part.done output_item.done completed"
    assert list(dict.fromkeys(one.type.removeprefix("response.") for one in events)) == steps.split()
    assert [one.sequence_number for one in events] == list(range(len(events)))
    deltas = "".join(one.delta for one in events if one.type.endswith("delta"))
    assert deltas == final.output_text == server.openai.responses.create(**request).output_text
    cut = server.openai.responses.create(**request | {"max_output_tokens": 1})
    assert (cut.status, cut.incomplete_details.reason, cut.usage.output_tokens) == (
        "incomplete",
        "max_output_tokens",
        1,
    )


def test_models_and_error_codes(server):
    assert {"smol:latest", "embedder:latest"} <= {one.id for one in server.openai.models.list()}
    with pytest.raises(openai.NotFoundError) as missing:
        server.openai.chat.completions.create(model="gpt", messages=CAPITAL, stream=True)
    with pytest.raises(openai.BadRequestError) as long:
        server.openai.responses.create(**SMOL, input="word " * 3000, stream=True)
    assert (missing.value.code, long.value.code) == ("model_not_found", "context_length_exceeded")
    turns = [{"role": role, "content": "word " * 200} for role in ("user", "assistant")] + CAPITAL
    rolled = server.openai.responses.create(
        **SMOL, input=turns, truncation="auto", max_output_tokens=1, extra_body={"num_ctx": 256}
    )
    assert rolled.linnet["dropped_tokens"] > 150


@pytest.mark.parametrize(
    ("path", "fields", "named"),
    [
        (
            "chat/completions",
            {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]},
            "image_url",
        ),
        ("chat/completions", {"messages": []}, "messages"),
        ("chat/completions", {"messages": [7]}, "messages[0]"),
        ("chat/completions", {"n": 100}, "n:"),
        ("chat/completions", {"functions": [WEATHER]}, "functions"),
        ("chat/completions", {"tools": [{"type": "custom"}]}, "tools[0].type"),
        ("chat/completions", {"tool_choice": "required"}, "no tool"),
        ("chat/completions", {"logit_bias": {"the": 1}}, "logit_bias"),
        ("chat/completions", {"temperature": -1}, "temperature"),
        ("chat/completions", {"modalities": ["audio"]}, "audio"),
        ("chat/completions", {"guided_regex": "a+"}, "guided_regex"),
        (
            "chat/completions",
            {"response_format": {"type": "json_schema", "json_schema": {"schema": {"pattern": "(?=a)"}}}},
            "look",
        ),
        ("completions", {"suffix": "end"}, "suffix"),
        ("completions", {"best_of": 3}, "best_of"),
        ("completions", {"prompt": [10**6]}, "vocabulary"),
        ("responses", {"previous_response_id": "resp_1"}, "previous_response_id"),
        ("responses", {"tools": [{"type": "web_search"}]}, "web_search"),
        ("embeddings", {"model": "embedder", "input": [[1, 2]]}, "token ids"),
        ("embeddings", {"model": "embedder", "dimensions": 385}, "384"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(server, path, fields, named):
    key = {"chat/completions": "messages", "completions": "prompt"}.get(path, "input")
    request = {"model": "smol", "stream": True, key: CAPITAL if key == "messages" else "Hi"}
    error = server.json(f"/v1/{path}", request | fields, 400)["error"]
    assert named in error["message"] and error["type"] == "invalid_request_error"
