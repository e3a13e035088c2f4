"""`compile --thorough`: its result, and how it survives being stopped."""

import contextlib
import copy
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from cli_support import TIMEOUT

RESUMING = "resuming from"


def progress_of(output):
    return Path(f"{output}.progress")


def watch(workbench, output, stop_at=None, stop_with=None):
    """Compiles, and signals once the progress file has `stop_at` bytes. Returns the most that it had."""
    largest, deadline = 0, time.monotonic() + TIMEOUT
    with workbench.cli.start(*workbench.arguments(output, "--thorough")) as process:
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(FileNotFoundError):
                largest = max(largest, progress_of(output).stat().st_size)
            if stop_at and largest >= stop_at:
                process.send_signal(stop_with)
                break
            time.sleep(0.002)
        messages = process.communicate(timeout=TIMEOUT)[1].decode()
    return SimpleNamespace(file=output, status=process.returncode, messages=messages, progress_bytes=largest)


@pytest.fixture(scope="module")
def unbroken(workbench, tmp_path_factory):
    run = watch(workbench, tmp_path_factory.mktemp("unbroken") / "model.linnet")
    assert run.status == 0, run.messages
    return run


@pytest.fixture(scope="module")
def saved_progress(workbench, unbroken, tmp_path_factory):
    """What a killed compile leaves. Most of it is the source's logits, which come first."""
    output = tmp_path_factory.mktemp("killed") / "model.linnet"
    assert watch(workbench, output, 0.9 * unbroken.progress_bytes, signal.SIGKILL).status == -signal.SIGKILL
    assert not output.exists()
    return progress_of(output).read_bytes()


def finish(workbench, folder, progress, source=None):
    output = folder / "model.linnet"
    progress_of(output).write_bytes(progress)
    messages = workbench.cli.run(*workbench.arguments(output, "--thorough", source=source))[1]
    assert list(folder.glob("*model*")) == [output]
    return output.read_bytes(), messages


def test_it_is_no_worse_than_the_default_and_leaves_one_file(workbench, unbroken):
    tokens = workbench.cli.json("show", unbroken.file)["quality"]["tokens"]
    kl, default_kl = (
        workbench.measure(file, tokens, cache="f16")[0] for file in (unbroken.file, workbench.file())
    )
    assert kl <= default_kl
    assert list(unbroken.file.parent.iterdir()) == [unbroken.file]
    assert RESUMING not in unbroken.messages


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved,
        lambda saved: saved[:-20_000],
        lambda saved: saved[: len(saved) // 2] + bytes(64) + saved[len(saved) // 2 + 64 :],
    ],
    ids=["as killed", "cut", "with a hole"],
)
def test_it_resumes_to_the_same_bytes(workbench, unbroken, saved_progress, tmp_path, damage):
    contents, messages = finish(workbench, tmp_path, damage(saved_progress))
    assert RESUMING in messages
    assert contents == unbroken.file.read_bytes()


def test_it_starts_again_when_the_source_changes(workbench, saved_progress, tmp_path):
    llama = copy.deepcopy(workbench.llama)
    llama.tensors["model.layers.0.mlp.up_proj.weight"] *= -1
    source = llama.write(tmp_path / "source")
    contents, messages = finish(workbench, tmp_path, saved_progress, source)
    assert RESUMING not in messages and "starting again" in messages
    assert contents == finish(workbench, tmp_path, b"", source)[0]


def test_an_interrupt_says_how_to_resume(workbench, unbroken, tmp_path):
    run = watch(workbench, tmp_path / "model.linnet", unbroken.progress_bytes / 4, signal.SIGINT)
    assert run.status == 130
    assert "the same command resumes" in run.messages
    assert list(tmp_path.iterdir()) == [progress_of(run.file)]
