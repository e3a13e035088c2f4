"""The commands that make, install, describe and vouch for model files."""

import json
import shutil
import signal

import pytest
from cli_support import TIMEOUT, Linnet, write_small_source
from mock_hub import MockHub


@pytest.fixture
def linnet(build, tmp_path):
    return Linnet(build, tmp_path / "home é")


@pytest.fixture
def model(linnet, small_source, tmp_path):
    linnet.run("compile", small_source, "-o", tmp_path / "petit 試.linnet", "--weights", "f32")
    return tmp_path / "petit 試.linnet"


@pytest.fixture
def hub(linnet, small_source, tmp_path):
    """Serves a copy of the source under any name. Yields its folder and the names of the files asked for."""
    with MockHub(shutil.copytree(small_source, tmp_path / "served")) as running:
        linnet.environment |= running.environment
        yield running.folder, running.asked


def test_compile_reports_as_show_does(linnet, small_source, tmp_path):
    file = tmp_path / "out.linnet"
    report = linnet.json("compile", small_source, "-o", file, "--weights", "f32")
    assert report == linnet.json("show", file)
    assert report["file_bytes"] == file.stat().st_size
    assert report["body_bits_per_weight"] == pytest.approx(32, abs=0.5)
    assert report["signer"] + "\n" == linnet.run("keys", "export")[0]
    assert "q7" in linnet.refusal("compile", small_source, "-o", file, "--weights", "q7", status=2)
    assert "absent" in linnet.refusal("compile", small_source, "-o", tmp_path / "absent" / "out.linnet")


def test_show_lists_the_plan_and_tensors(linnet, model):
    assert "attention" not in linnet.run("show", model)[0]
    assert linnet.run("show", model, "--plan")[0].count(" attention ") == 1
    rows = [line.split() for line in linnet.run("show", model, "--tensors")[0].splitlines()]
    assert ["49152", "64"] in [row[2:4] for row in rows]


def test_show_escapes_control_characters(linnet, small_source, tmp_path):
    folder = shutil.copytree(small_source, tmp_path / "red\x1b[31m\x9b")
    output, _ = linnet.run("compile", folder, "-o", tmp_path / "out.linnet", "--weights", "f32")
    assert r"red\u001b[31m\u009b" in output
    assert "\x1b" not in output
    assert linnet.json("show", tmp_path / "out.linnet")["name"] == folder.name


@pytest.mark.parametrize("command", [("verify",), ("show",), ("sign",), ("run", "--max-tokens", "1")])
def test_flipped_bit_and_cut_file_are_told_apart(linnet, model, command):
    contents = bytearray(model.read_bytes())
    model.write_bytes(contents[:-1000])
    assert "cut short" in linnet.refusal(*command, model, stdin=b"Hi")
    contents[len(contents) // 2] ^= 4
    model.write_bytes(contents)
    assert "damaged" in linnet.refusal(*command, model, stdin=b"Hi")


def test_stranger_is_refused_until_trusted(build, linnet, model, tmp_path):
    key = linnet.run("keys", "export")[0].strip()
    other = Linnet(build, tmp_path / "other")
    for command in (("verify", model), ("run", model, "Hi")):
        message = other.refusal(*command)
        assert "not trusted" in message
        assert f"linnet keys trust {key}" in message
    assert "NOT trusted" in other.run("show", model)[0]

    other.run("keys", "trust", key, "--label", "Ada")
    assert other.run("keys")[0] == f"{key}  Ada\n"
    assert len(other.json("run", model, "Hi", "--max-tokens", "1")["tokens"]) == 1
    other.run("keys", "untrust", key)
    assert "not trusted" in other.refusal("verify", model)


def test_signing_gives_what_compiling_with_the_key_does(linnet, small_source, model, tmp_path):
    secret, signed, compiled = tmp_path / "secret", tmp_path / "signed", tmp_path / "compiled"
    public = linnet.run("keys", "generate", secret)[0].strip()
    original = model.read_bytes()
    linnet.run("sign", model, "--key", secret, "-o", signed)
    report = linnet.json("compile", small_source, "-o", compiled, "--weights", "f32", "--key", secret)
    assert (report["signer"], report["trusted"]) == (public, False)
    assert signed.read_bytes() == compiled.read_bytes() != original == model.read_bytes()
    linnet.run("sign", signed)
    assert signed.read_bytes() == original


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_interrupted_compile_leaves_nothing(linnet, smollm2, tmp_path, sent, status):
    (tmp_path / "out").mkdir()
    with linnet.start("compile", smollm2, "-o", tmp_path / "out" / "model.linnet") as process:
        assert process.stderr.readline()
        process.send_signal(sent)
        assert process.wait(TIMEOUT) == status
    assert list((tmp_path / "out").iterdir()) == []


def test_folder_is_installed_once_and_again_when_it_changes(linnet, smollm2, tmp_path):
    def run(folder):
        output, messages = linnet.run(
            "run", folder, "Hi", "--temperature", "0", "--max-tokens", "4", "--json"
        )
        return json.loads(output)["tokens"], "installing" in messages

    one = write_small_source(tmp_path / "a" / "modèles 試", smollm2, seed=1)
    two = write_small_source(tmp_path / "b" / "modèles 試", smollm2, seed=2)
    (first, installed_first), (second, installed_second) = run(one), run(two)
    assert installed_first and installed_second and first != second
    assert run(one) == (first, False)
    shutil.copyfile(two / "model.safetensors", one / "model.safetensors")
    assert run(one) == (second, True)
    assert len(list((linnet.home / "models").iterdir())) == 2


def test_hub_model_is_installed_and_its_download_deleted(linnet, hub, tmp_path):
    _, asked = hub
    assert len(linnet.json("run", "someone/small", "Hi", "--max-tokens", "2")["tokens"]) == 2
    assert list((linnet.home / "sources").iterdir()) == []
    asked.clear()
    linnet.run("run", "someone/small", "Hi", "--max-tokens", "2")
    assert asked == []
    shown = linnet.json("show", "Someone/Small:latest")
    assert (shown["source"], shown["revision"], shown["weights"]) == ("someone/small", "c" * 40, "q4")
    (tmp_path / "tasks").write_text('{"prompt": "Hi", "choices": ["a", "b"], "answer": 0}')
    advice = linnet.run("eval", "someone/small", "--tasks", tmp_path / "tasks")[1]
    assert f"--reference someone/small@{'c' * 40}" in advice


def test_unsupported_model_is_refused_before_its_weights(linnet, hub):
    folder, asked = hub
    (folder / "config.json").write_text(json.dumps({"model_type": "mamba"}))
    assert "mamba" in linnet.refusal("run", "someone/small", "Hi")
    assert "model.safetensors" not in asked


def test_missing_file_is_not_sought_on_the_hub(linnet, hub):
    assert "models/absent.linnet" in linnet.refusal("run", "models/absent.linnet", "Hi")
    assert "absent" in linnet.refusal("show", "someone/absent")
    assert hub[1] == []
