"""Tools and reasoning on the command line."""

import json

import pytest
from cli_support import compiled_once
from reply_support import write_family

WEATHER = {
    "name": "get_weather",
    "description": "Get the current weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}


@pytest.fixture
def cli(build, smollm2, tmp_path_factory):
    return compiled_once(build, smollm2, tmp_path_factory.getbasetemp() / "cli")


def test_a_call_and_its_result_through_a_session(cli, tmp_path):
    linnet, model = cli
    (tmp_path / "tools.json").write_text(json.dumps([WEATHER], indent=1), encoding="utf-16", newline="\r\n")
    run = ("run", model, "--tools", tmp_path / "tools.json", "--temperature", "0", "--max-tokens", "50")
    ask = (*run, "What is the weather in Paris?", "--tool-choice", "get_weather")
    printed = json.loads(linnet.run(*ask)[0])
    assert (printed["name"], printed["arguments"]) == ("get_weather", {"city": "Paris"})

    session = ("--session", tmp_path / "chat")
    first = linnet.json(*ask, *session)
    assert (first["finish_reason"], first["text"]) == ("tool_calls", "")
    assert first["tool_calls"][0]["arguments"] == {"city": "Paris"}
    assert "await 1 of --tool-result, not 2" in linnet.refusal(
        *run, *session, *["--tool-result", "x"] * 2, status=2
    )
    second = linnet.json(*run, *session, "--tool-result", "Snow, 31 degrees")
    assert second["prompt_tokens"] > second["cached_tokens"] > first["prompt_tokens"] - 2
    assert b"Snow, 31 degrees" in (tmp_path / "chat").read_bytes()


def test_refusals(cli, tmp_path):
    linnet, model = cli
    path = tmp_path / "tools.json"
    path.write_text("[{")
    assert "tools.json: " in linnet.refusal("run", "no/download", "Hi", "--tools", path)
    path.write_text(json.dumps([WEATHER]))
    assert '"other"' in linnet.refusal(
        "run", model, "Hi", "--tools", path, "--tool-choice", "other", status=2
    )
    assert "holds no call" in linnet.refusal(
        "run", model, "--tool-result", "x", "--session", tmp_path / "new", status=2
    )
    assert "does not think" in linnet.refusal("run", model, "Hi", "--think", "on")
    assert "--session" in linnet.refusal("run", model, "--tool-result", "x", status=2)


def test_reasoning_goes_to_standard_error(cli, public_data, tmp_path):
    linnet, model = cli[0], tmp_path / "model.linnet"
    source = write_family(tmp_path / "source", (public_data / "templates" / "Qwen3.5-4B.jinja").read_text())
    linnet.run("compile", source, "-o", model, "--weights", "f32")
    ask = ("run", model, "Hi", "--regex", "Yes", "--logit-bias", "64=100", "--think-budget", "5")
    assert linnet.run(*ask) == ("Yes\n", "Thinking...\naaaaa\n...done thinking.\n\n")
    assert linnet.json(*ask)["reasoning"] == "aaaaa"
    assert linnet.run(*ask, "--think", "off") == ("Yes\n", "")
