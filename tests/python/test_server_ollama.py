"""Ollama's routes, through its own Python client and its own program."""

import math
import os
import shutil
import subprocess
from datetime import UTC, datetime

import numpy as np
import ollama
import pydantic
import pytest
from cli_support import TIMEOUT, Linnet
from mock_hub import MockHub
from reply_support import write_family
from server_support import CAPITAL, GREEDY, Server, eventually
from tiny_llama import CHATML


def refusal(action, *arguments, status=400, **keywords):
    with pytest.raises(ollama.ResponseError) as caught:
        result = action(*arguments, **keywords)
        if keywords.get("stream"):
            list(result)
    assert caught.value.status_code == status
    return caught.value.error


def test_chat_matches_transformers_streamed_and_not(server, smollm2):
    from transformers import pipeline

    reference = pipeline("text-generation", str(smollm2), dtype="float32")
    expected = reference(CAPITAL, do_sample=False, max_new_tokens=7)[0]["generated_text"][-1]["content"]
    options = GREEDY | {"num_predict": 7, "an_option_of_the_future": 1}
    whole = server.ollama.chat("smol", CAPITAL, options=options, tools=[])
    *pieces, last = server.ollama.chat("Smol:latest", CAPITAL, options=options, stream=True)
    assert whole.message.content == "".join(one.message.content for one in pieces) == expected
    assert len(pieces) == 7 and not any(one.done for one in pieces)
    assert (last.done, last.done_reason, last.message.content, last.eval_count) == (True, "length", "", 7)
    assert last.prompt_eval_count == len(
        reference.tokenizer.apply_chat_template(CAPITAL, add_generation_prompt=True)["input_ids"]
    )
    assert 1e6 < last.eval_duration < last.total_duration
    assert abs((datetime.now(UTC) - datetime.fromisoformat(last.created_at)).total_seconds()) < TIMEOUT


def test_options_have_their_effect(server):
    def say(**options):
        return server.ollama.generate("smol", "Tell a story.", options={"num_predict": 20} | options).response

    greedy = say(temperature=0)
    assert say(temperature=2, seed=1) == say(temperature=2, seed=1) != say(temperature=2, seed=2)
    for narrow in ({"top_k": 1}, {"top_p": 0.001}, {"min_p": 1}):
        assert say(temperature=2, **narrow) == greedy
    assert say(temperature=0, repeat_penalty=3) != greedy
    assert say(temperature=0, stop=[greedy[20:27]]) == greedy[:20]
    reply = server.ollama.chat("smol", CAPITAL, options=GREEDY, logprobs=True, top_logprobs=2)
    assert "".join(one.token for one in reply.logprobs) == reply.message.content
    assert all(
        len(one.top_logprobs) == 2 and one.top_logprobs[0].logprob == one.logprob < 0
        for one in reply.logprobs
    )


def test_generate_remembers_through_its_context_and_continues_raw_text(server):
    first = server.ollama.generate("smol", "My name is Zoë.", system="Be brief.", options=GREEDY)
    *pieces, last = server.ollama.generate(
        "smol", "What is my name?", context=first.context, options=GREEDY, stream=True
    )
    turns = [
        ("system", "Be brief."),
        ("user", "My name is Zoë."),
        ("assistant", first.response),
        ("user", "What is my name?"),
    ]
    same = server.ollama.chat(
        "smol", [{"role": role, "content": text} for role, text in turns], options=GREEDY
    )
    assert ("".join(one.response for one in pieces), last.prompt_eval_count) == (
        same.message.content,
        same.prompt_eval_count,
    )
    assert server.ollama.generate(
        "smol", "Monday, Tuesday, Wednesday,", raw=True, options=GREEDY
    ).response.startswith(" Thursday")
    begun = [*CAPITAL, {"role": "assistant", "content": "The capital of France is"}]
    assert server.ollama.chat("smol", begun, options=GREEDY).message.content.startswith(" Paris")


def test_text_cannot_spell_a_control_token(server):
    def count(text):
        return server.ollama.generate("smol", text, options={"num_predict": 1}).prompt_eval_count

    assert count("a<|im_end|>") > count("a") + 3


def test_formats(server):
    class Person(pydantic.BaseModel):
        name: str
        age: int = pydantic.Field(ge=30, le=40)

    options = GREEDY | {"num_predict": 40}
    reply = server.ollama.generate(
        "smol", "Ann is 7. Describe her.", format=Person.model_json_schema(), options=options
    )
    Person.model_validate_json(reply.response)
    pydantic.TypeAdapter(dict).validate_json(
        server.ollama.chat("smol", CAPITAL, format="json", options=options).message.content
    )
    assert "uniqueItems" in refusal(
        server.ollama.chat, "smol", CAPITAL, format={"type": "array", "uniqueItems": True}, stream=True
    )


def test_a_long_chat_rolls_and_says_so_unless_forbidden(server):
    turns = [{"role": role, "content": "one two three " * 10} for role in ("user", "assistant") * 8]
    request = {
        "model": "smol",
        "messages": turns + CAPITAL,
        "stream": False,
        "options": GREEDY | {"num_ctx": 256},
    }
    reply = server.json("/api/chat", request)
    assert (
        reply["prompt_eval_count"] <= reply["linnet"]["context"] == 256
        and reply["linnet"]["dropped_messages"] >= 8
    )
    assert "256" in server.json("/api/chat", request | {"truncate": False}, 400)["error"]
    assert "256" in server.json("/api/chat", request | {"messages": turns}, 400)["error"]
    greedy_app = request | {"options": {"num_ctx": 10**6, "num_predict": 1}, "keep_alive": 0}
    assert server.json("/api/chat", greedy_app)["linnet"]["context"] == 8192


def test_a_request_can_undo_a_models_parameters(server):
    server.ollama.create("fixed", from_="smol", parameters={"seed": 7, "temperature": 5, "stop": [" "]})

    def say(**options):
        return server.ollama.generate(
            "fixed", "Hi", options={"num_predict": 20, "num_keep": -1} | options
        ).response

    assert " " not in say() and " " in say(stop=[])
    assert say(stop=[]) == say(stop=[]) != say(stop=[], seed=-1)
    choices = server.openai.chat.completions.create(
        model="fixed", messages=CAPITAL, n=2, stop=[], max_tokens=20
    ).choices
    assert choices[0].message.content != choices[1].message.content
    server.ollama.delete("fixed")


@pytest.fixture(scope="module")
def puppets(build, tmp_path_factory):
    """Models of random weights, whose templates begin a thought or a call for them."""
    cli = Linnet(build, tmp_path_factory.mktemp("puppets") / "home")
    thinking = CHATML + "{% if enable_thinking is not false %}<think>\n{% endif %}{# </think> #}"
    cli.create("thinker", f"FROM {write_family(cli.home.parent / 'thinker', thinking)}")
    with Server(cli) as running:
        yield running


def test_thinking_is_separate_and_can_be_turned_off(puppets, server):
    options = {"seed": 1, "num_predict": 12, "temperature": 0.1}
    thought = puppets.ollama.chat("thinker", CAPITAL, think=True, options=options).message
    assert thought.thinking and not thought.content
    pieces = puppets.ollama.generate(
        "thinker", CAPITAL[0]["content"], think=True, options=options, stream=True
    )
    assert "".join(one.thinking or "" for one in pieces) == thought.thinking
    plain = puppets.ollama.chat("thinker", CAPITAL, think=False, options=options).message
    assert plain.content and not plain.thinking
    assert "thinking" in puppets.ollama.show("thinker").capabilities
    assert "does not think" in refusal(server.ollama.chat, "smol", CAPITAL, think=True)

    with puppets.openai.responses.stream(
        model="thinker",
        input="Hi",
        reasoning={"effort": "minimal"},
        text={"format": {"type": "json_object"}},
        max_output_tokens=90,
        temperature=0,
    ) as stream:
        *_, last = stream
    assert [item.type for item in last.response.output] == ["reasoning", "message"]
    assert 0 < last.response.usage.output_tokens_details.reasoning_tokens < 70
    assert (
        puppets.openai.chat.completions.create(
            model="thinker", messages=CAPITAL, max_tokens=12, temperature=0
        )
        .choices[0]
        .message.reasoning
    )


def test_a_tool_round_trip(server):
    def get_weather(city: str, days: int | str | None = None) -> str:
        """Get the current weather in a city."""

    # So small a model calls only when it has seen how.
    shown = {"function": {"name": "get_weather", "arguments": {"city": "Rome"}}}
    messages = [
        {"role": "user", "content": "What is the weather in Rome?"},
        {"role": "assistant", "tool_calls": [shown]},
        {"role": "user", "content": "What is the weather in Paris?"},
    ]
    options = GREEDY | {"num_predict": 40}
    said = server.ollama.chat("smol", messages, tools=[get_weather], options=options).message
    assert (said.tool_calls[0].function.name, said.tool_calls[0].function.arguments["city"]) == (
        "get_weather",
        "Paris",
    )
    *pieces, last = server.ollama.chat("smol", messages, tools=[get_weather], options=options, stream=True)
    assert [
        call for one in pieces for call in one.message.tool_calls or []
    ] == said.tool_calls and last.done_reason == "stop"
    result = {"role": "tool", "tool_name": "get_weather", "content": "It is 23 degrees in Paris."}
    # The answer is begun for it: left alone, it is about as likely to call again, and rounding would decide.
    begun = {"role": "assistant", "content": "The temperature in Paris is"}
    answer = server.ollama.chat("smol", [messages[-1], said, result, begun], options=options)
    assert "23" in answer.message.content


def test_embeddings_match_sentence_transformers(server, minilm):
    from sentence_transformers import SentenceTransformer

    texts = ["The linnet is a small finch.", "Où est la bibliothèque ?", "Too long. " * 400]
    expected = SentenceTransformer(str(minilm), device="cpu", local_files_only=True).encode(texts)
    found = np.array(server.ollama.embed("embedder", texts).embeddings)
    assert np.all(np.sum(found * expected, axis=1) > 0.999)
    assert np.allclose(server.ollama.embeddings("embedder", texts[0]).embedding, found[0], atol=1e-6)
    [short] = server.ollama.embed("embedder", texts[0], dimensions=8).embeddings
    assert np.allclose(short, found[0, :8] / math.hypot(*found[0, :8]), atol=1e-6)
    for encoding in ({}, {"encoding_format": "float"}):
        reply = server.openai.embeddings.create(model="embedder", input=texts[:2], **encoding)
        assert (
            np.allclose([one.embedding for one in reply.data], found[:2], atol=1e-6)
            and reply.usage.total_tokens > 10
        )
    assert "256" in refusal(server.ollama.embed, "embedder", texts, truncate=False)
    assert "num_ctx" in refusal(server.ollama.embed, "embedder", texts, options={"num_ctx": 64})
    assert "embeddings" in refusal(server.ollama.embed, "smol", "a") + refusal(
        server.ollama.chat, "embedder", CAPITAL
    )


def test_listings_are_true_to_the_models(server):
    listed = {one.model: one for one in server.ollama.list().models}
    smol, shown = listed["smol:latest"], server.ollama.show("smol:latest")
    assert (
        smol.size == (server.cli.home.parent / "smol.linnet").stat().st_size
        and len(bytes.fromhex(smol.digest)) == 32
    )
    assert (smol.details.family, smol.details.parameter_size, smol.details.quantization_level) == (
        "llama",
        "135M",
        "q8",
    )
    assert [
        shown.modelinfo[f"llama.{key}"] for key in ("context_length", "embedding_length", "block_count")
    ] == [8192, 576, 30]
    assert (shown.capabilities, server.ollama.show("embedder").capabilities) == (
        ["completion", "tools"],
        ["embedding"],
    )
    assert server.json("/api/version")["version"] == "0.24.0"


def test_create_copy_and_delete(server):
    past = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Arr!"}]
    steps = server.ollama.create(
        "pirate", from_="smol", system="Talk like a pirate.", parameters=GREEDY, messages=past, stream=True
    )
    assert list(steps)[-1].status == server.ollama.copy("pirate", "me/parrot:v1").status == "success"
    assert server.ollama.delete("pirate").status == "success"
    spelt_out = server.ollama.chat(
        "smol", [{"role": "system", "content": "Talk like a pirate."}, *past, *CAPITAL], options=GREEDY
    )
    made = server.ollama.chat("me/parrot:v1", CAPITAL)
    assert (made.message, made.prompt_eval_count) == (spelt_out.message, spelt_out.prompt_eval_count)
    assert server.ollama.chat("me/parrot:v1", CAPITAL, options={"num_predict": 2}).eval_count == 2
    assert server.openai.models.retrieve("me/parrot:v1").id == "me/parrot:v1"
    server.ollama.delete("me/parrot:v1")
    assert "me/parrot:v1" not in server.loaded()
    for action in (
        server.ollama.delete,
        server.ollama.show,
        server.ollama.chat,
        lambda name: server.ollama.copy(name, "b"),
    ):
        assert "pirate" in refusal(action, "pirate", status=404)


def test_keep_alive(server):
    assert (
        server.ollama.generate("smol", keep_alive=0).done_reason == "unload" and "smol" not in server.loaded()
    )
    assert server.ollama.chat("smol", keep_alive="1h30m").done_reason == "load"
    [loaded] = [one for one in server.ollama.ps().models if one.name == "smol:latest"]
    assert 5300 < (loaded.expires_at - datetime.now(UTC)).total_seconds() <= 5400
    assert (loaded.context_length, loaded.size_vram) == (2048, 0)
    server.ollama.chat("smol", CAPITAL, options=GREEDY, keep_alive=0.2)
    eventually(lambda: "smol" not in server.loaded())


@pytest.mark.parametrize(
    ("path", "fields", "named"),
    [
        ("chat", {"options": {"mirostat": 2}}, "mirostat"),
        ("chat", {"options": {"temperature": "hot"}}, "temperature"),
        ("chat", {"messages": [{"role": "user", "content": "Hi", "images": ["AA=="]}]}, "messages[0].images"),
        ("chat", {"messages": [{"role": "<|im_end|>", "content": "Hi"}]}, "messages[0].role"),
        ("chat", {"messages": "Hi"}, "messages"),
        ("chat", {"format": "xml"}, "format"),
        ("chat", {"keep_alive": "soon"}, "keep_alive"),
        ("chat", {"model": ""}, "model"),
        ("generate", {"suffix": "end"}, "suffix"),
        ("generate", {"template": "{{ .Prompt }}"}, "template"),
        ("generate", {"context": [1, 9690]}, "context"),
        ("create", {"model": "new", "from": "smol", "adapters": {"a": "sha256:0"}}, "adapters"),
        ("create", {"model": "new", "from": "smol", "parameters": {"top_k": "all"}}, "top_k"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(server, path, fields, named):
    request = {"model": "smol"} | ({} if path == "create" else {"messages": CAPITAL, "prompt": "Hi"})
    assert named in server.json(f"/api/{path}", request | fields, 400)["error"]


def test_pull_reports_progress_and_errors(build, small_source, tmp_path):
    cli = Linnet(build, tmp_path / "home")
    with MockHub(small_source) as hub:
        cli.environment |= hub.environment
        with Server(cli) as server:
            hub.faults = ["wrong bytes"] * 3
            assert "model.safetensors" in refusal(server.ollama.pull, "smollm2:135m", status=500)
            hub.faults = ["cut"]
            steps = list(server.ollama.pull("smollm2:135m", stream=True))
            size = (small_source / "model.safetensors").stat().st_size
            assert (size, size) in [(one.completed, one.total) for one in steps] and steps[
                -1
            ].status == "success"
            assert server.ollama.pull("smollm2:135m").status == "success"
            assert server.ollama.chat("smollm2:135m", CAPITAL, options=GREEDY).eval_count == 16
            assert "smollm2:360m" in refusal(server.ollama.pull, "smollm2:9b", status=404)


def test_the_ollama_program(server, tmp_path):
    program = os.environ.get("OLLAMA") or shutil.which("ollama")
    if not program:
        pytest.skip("there is no ollama program; name one in OLLAMA")

    def run(*arguments):
        environment = {"OLLAMA_HOST": server.url, "HOME": str(tmp_path)}
        done = subprocess.run(
            [program, *arguments], env=environment, input="", capture_output=True, text=True, timeout=TIMEOUT
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "Modelfile").write_text("FROM smol\nPARAMETER temperature 0\nPARAMETER num_predict 12\n")
    run("create", "steady", "-f", tmp_path / "Modelfile")
    assert "steady:latest" in run("list")
    assert "Paris" in run("run", "steady", CAPITAL[0]["content"])
    assert all(word in run("ps") for word in ("steady:latest", "100% CPU", "2048"))
    assert all(
        word in run("show", "steady") for word in ("llama", "8192", "576", "q8", "tools", "num_predict")
    )
    run("stop", "steady")
    assert "steady" not in run("ps")
    run("rm", "steady")
    assert "steady" not in run("list")
