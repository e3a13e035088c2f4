"""`--backend`, `doctor` and `tune` with a Vulkan driver that can be made to go wrong."""

import json
import re
import signal

import pytest
from accelerator_support import cpu_provider, onnx_library, operations_on, shim
from cli_support import Linnet
from server_support import Server

ASK = ("Count from one to twenty, and then back to one again.", "--temperature", 0, "--max-tokens", 12)
EXACTLY = ("--cache", "f32", "--context", 256)


@pytest.fixture
def cli(build, tmp_path):
    cli = Linnet(build, tmp_path / "home")
    cli.environment |= {"LINNET_VULKAN_LIBRARY": shim(build), "LINNET_SHIM": "validate"}
    return cli


@pytest.fixture
def model(cli, small_source, tmp_path):
    cli.run("compile", small_source, "-o", tmp_path / "small.linnet", "--weights", "f32")
    return tmp_path / "small.linnet"


@pytest.fixture
def ask(cli, model):
    return lambda *flags: ("run", model, *ASK, *EXACTLY, *flags)


def test_each_mode_gives_the_cpus_answer_within_its_fit(cli, build, model, ask):
    cli.environment |= {"LINNET_ONNX_LIBRARY": onnx_library(build), "LINNET_NPU": cpu_provider("f16")}
    cli.environment |= {"LINNET_SHIM": ""}
    expected = cli.json(*ask())
    assert expected["backend"] == "cpu"
    for name, more in [("vulkan", ()), ("hybrid", ("--backend-phase", "decode")), ("npu", ())]:
        flags = ("--backend", name, *more)
        answer, fit = cli.json(*ask(*flags)), cli.json("fit", model, *EXACTLY, *flags)
        assert (answer["backend"], answer["tokens"]) == (name, expected["tokens"])
        assert expected["peak_rss_bytes"] < answer["peak_rss_bytes"] <= fit["peak_bytes"]
        assert "accelerator" in cli.refusal(*ask(*flags, "--memory", fit["peak_bytes"] - (4 << 20)))


def test_a_mode_that_cannot_run_is_an_error_and_doctor_says_why(cli, ask):
    cli.environment |= {"LINNET_VULKAN_LIBRARY": "no-vulkan.so", "LINNET_ONNX_LIBRARY": "no-onnx.so"}
    for name in ("vulkan", "hybrid", "npu"):
        assert "back end cannot run" in cli.refusal(*ask("--backend", name))
    assert cli.json(*ask())["backend"] == "cpu"
    cpu, *others = cli.json("doctor", "--bandwidth", 10)["backends"]
    assert cpu["available"] and not any(one["available"] for one in others)
    assert "no-vulkan.so" in cli.run("doctor", "--bandwidth", 10)[0]


def test_doctor_gives_capabilities_placement_and_reasons(cli, model):
    backends = {one["name"]: one for one in cli.json("doctor", "--bandwidth", 10)["backends"]}
    assert "imports memory" in backends["vulkan"]["capabilities"]
    cli.environment["LINNET_SHIM"] = "validate small"
    flags = ("--backend", "vulkan", "--cache", "f32", "--context", 1024)
    placement = cli.json("doctor", model, *flags)["placement"]
    assert operations_on("vulkan", placement["decode"]) == 4
    assert {one["reason"] for one in placement["rejections"]} == {
        "its cache is past the device's buffer limit"
    }
    assert "buffer limit" in cli.run("doctor", model, *flags)[0]


@pytest.mark.parametrize(
    ("fault", "reason"), [("idle=0", "disagrees"), ("oom=0", "out of memory"), ("lose=0", "lost")]
)
def test_a_driver_that_fails_at_load_is_refused(cli, ask, fault, reason):
    cli.environment["LINNET_SHIM"] = fault
    assert reason in cli.refusal(*ask("--backend", "vulkan"))


@pytest.mark.parametrize(("fault", "reason"), [("lose=6", "lost"), ("hang=6", "timed out")])
def test_a_driver_that_fails_in_an_answer_leaves_it_to_the_cpu(cli, ask, fault, reason):
    cli.environment["LINNET_SHIM"] = fault
    output, messages = cli.run(*ask("--backend", "vulkan", "--json"))
    assert json.loads(output)["tokens"] == cli.json(*ask())["tokens"]
    assert json.loads(output)["backend"] == "cpu"
    assert "the CPU carries on" in messages and reason in messages


def test_a_driver_that_crashed_is_not_tried_again_until_its_marker_goes(cli, ask):
    cli.environment["LINNET_SHIM"] = "crash=0"
    cli.run(*ask("--backend", "vulkan"), status=-signal.SIGABRT)
    (marker,) = (cli.home / "cache").iterdir()
    assert f"delete {marker}" in cli.refusal(*ask("--backend", "vulkan"))
    assert cli.json(*ask())["backend"] == "cpu"
    marker.unlink()
    cli.environment["LINNET_SHIM"] = ""
    assert cli.json(*ask("--backend", "vulkan"))["backend"] == "vulkan"
    assert not any((cli.home / "cache").iterdir())


def test_tuning_rejects_an_emulated_gpu_as_slower(cli, stocked):
    cli.environment["LINNET_SHIM"] = ""
    real = stocked.home.parent / "smol.linnet"
    cli.run("keys", "trust", stocked.run("keys", "export")[0].strip())
    report = cli.json("tune", real, "--seconds", 30, "--context", 256)
    tried = [(one["phase"], one["layers"]) for one in report["accelerators"]]
    assert tried == [(phase, layers) for phase in ("prefill", "decode") for layers in (8, 15, 23, 30)]
    assert not any(one["passed"] for one in report["accelerators"])
    # On busy cores it is too slow even for the checks that come before the timing.
    assert re.search("slower than the CPU|to cancel|timed out", report["accelerators"][0]["reason"])
    assert cli.json("run", real, *ASK, "--context", 256)["backend"] == "cpu"


def test_the_server_uses_the_back_end_and_outlives_its_device(cli, model, ask):
    expected = cli.json(*ask())["text"]
    cli.create("small", f"FROM {model}")
    cli.environment["LINNET_SHIM"] = "lose=6"
    with Server(cli, "--backend", "vulkan", *EXACTLY) as server:
        options = {"temperature": 0, "num_predict": 12}
        assert server.ollama.generate("small", ASK[0], options=options).response == expected
    assert "the CPU carries on" in "".join(server.log)
