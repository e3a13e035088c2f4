"""The chat page, in headless Chromium at a phone's size. LINNET_SCREENSHOTS names a folder for pictures."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from cli_support import Linnet
from mock_hub import MockHub
from playwright.sync_api import expect, sync_playwright
from server_support import Server, eventually

expect.set_options(timeout=60_000)

MARKDOWN = """# Title
Some **bold**, *slanted* and `a<b>` text, 2 * 3 * 4, snake_case_name, and [a link](https://example.com/a).

1. One
   - inner
2. Two

> Quoted

| Bird | Grams |
|---|---|
| Linnet | 18 |

```html
<script>alert("a line of code that is far too long to fit on the screen of a phone")</script>
```
<img src=x onerror=alert(1)> [click](javascript:alert(1)) ![picture](https://example.com/b.png)
"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("there is no Chromium; scripts/packages.sh browser installs it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])


@pytest.fixture
def page(browser):
    phone = {
        "viewport": {"width": 390, "height": 760},
        "device_scale_factor": 2,
        "is_mobile": True,
        "has_touch": True,
    }
    with browser.new_context(**phone) as context:
        opened, problems, addresses = context.new_page(), [], []
        opened.on("pageerror", lambda problem: problems.append(problem))
        opened.on("request", lambda request: addresses.append(request.url))
        yield opened
    assert problems == [] and all(one.startswith("http://127.0.0.1:") for one in addresses)


def look(page, name):
    assert page.evaluate("[...document.querySelectorAll('html, main')].every(one => one.scrollWidth <= 390)")
    if folder := os.environ.get("LINNET_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")


def send(page, text):
    page.get_by_role("textbox", name="Message").fill(text)
    page.get_by_role("button", name="Send").tap()


def test_a_chat_with_history_and_themes(page, server):
    server.ollama.create("greedy", from_="smol", parameters={"temperature": 0, "num_predict": 12})
    page.goto(server.url)
    page.get_by_label("Model", exact=True).select_option("greedy:latest")
    assert "embedder:latest" not in page.locator("#model option").all_inner_texts()
    look(page, "empty")
    send(page, "What is the capital of <b>France</b>?")
    expect(page.locator(".assistant")).to_contain_text("Paris")
    expect(page.locator("#gauges")).to_contain_text(re.compile(r"[\d.]+ tokens/s\d+ MiB of .*heat: nominal"))
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_label("Light or dark").tap()
    page.reload()
    expect(page.locator("body")).not_to_have_css("background-color", light)
    expect(page.locator(".user")).to_have_text("What is the capital of <b>France</b>?")
    page.get_by_label("New chat").tap()
    expect(page.locator(".message")).to_have_count(0)
    page.get_by_role("button", name="History").tap()
    look(page, "history")
    page.get_by_role("button", name="What is the capital").tap()
    expect(page.locator(".assistant")).to_contain_text("Paris")
    page.get_by_role("button", name="History").tap()
    page.get_by_role("button", name="Delete").tap()
    expect(page.locator("#chats li, .message")).to_have_count(0)
    server.ollama.delete("greedy")
    page.get_by_role("button", name="Close").tap()
    send(page, "Are you there?")
    expect(page.locator("#problem")).to_contain_text("not found")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("Are you there?")


def test_stop_ends_the_work(page, server):
    server.ollama.create(
        "wild", from_="smol", parameters={"temperature": 100, "top_k": 0, "top_p": 1, "seed": 1}
    )
    cancelled = server.metric("cancelled_answers_total")
    page.goto(server.url)
    page.get_by_label("Model", exact=True).select_option("wild:latest")
    send(page, "Go on")
    expect(page.locator("#rate")).to_contain_text("tokens/s")
    page.get_by_role("button", name="Stop").tap()
    expect(page.locator(".assistant")).to_contain_text(re.compile(r".{5}.*Stopped\.", re.S))
    eventually(lambda: server.metric("cancelled_answers_total") == cancelled + 1)
    server.ollama.delete("wild")


def test_markdown_is_drawn_and_never_becomes_markup(page, server):
    lines = "".join(json.dumps({"message": {"content": letter}}) + "\n" for letter in MARKDOWN)
    page.route("**/api/chat", lambda route: route.fulfill(body=lines))
    page.goto(server.url)
    page.get_by_label("Model", exact=True).select_option("smol:latest")
    send(page, "Show me")
    answer = page.locator(".assistant")
    expect(answer).to_contain_text("<img src=x onerror=alert(1)> [click](javascript:alert(1)) picture")
    expected = {
        "h3": ["Title"],
        "strong": ["bold"],
        "em": ["slanted"],
        "p code": ["a<b>"],
        "ol ul": ["inner"],
        "blockquote": ["Quoted"],
        "td": ["Linnet", "18"],
        "a": ["a link", "picture"],
        "img, script, b": [],
    }
    assert {selector: answer.locator(selector).all_text_contents() for selector in expected} == expected
    assert answer.locator("pre").text_content().startswith("<script>alert(")
    look(page, "markdown")


def test_a_key_and_a_first_pull(page, build, small_source, tmp_path):
    cli = Linnet(build, tmp_path / "home")
    with MockHub(small_source) as hub:
        cli.environment |= hub.environment
        hub.faults = ["stall"]
        with Server(cli, key="sesame") as server:
            page.goto(server.url)
            for key in ("wrong", "sesame"):
                page.get_by_label("Key", exact=True).fill(key)
                page.get_by_role("button", name="Unlock").tap()
                expect(page.locator("#key-problem")).to_have_text(
                    "the API key is wrong" if key == "wrong" else ""
                )
            page.get_by_role("button", name="Get your first model").tap()
            page.get_by_role("button", name="Pull").tap()
            expect(page.locator("#pull-status")).to_contain_text("model.safetensors: 6 MiB of 12 MiB")
            assert page.locator("progress").evaluate("bar => bar.position") == pytest.approx(0.5, abs=0.01)
            look(page, "pull")
            hub.released.set()
            expect(page.locator("#pull-status")).to_have_text("smollm2:360m is ready.")
            expect(page.locator("#model")).to_have_value("smollm2:360m")
