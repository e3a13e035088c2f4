"""`--device`, against a stand-in for adb. scripts/arm.sh builds the arm64 program, and runs these."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from cli_support import Linnet, write_small_source

ON_PHONE = ("--device", "phone 1")
BRIEFLY = ("--minutes", 0.02, "--prompt", 16, "--generate", 4)


@pytest.fixture(scope="module")
def compiled(build, smollm2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("harness")
    model = folder / "it's a $(model).linnet"
    Linnet(build, folder / "home").run(
        "compile", write_small_source(folder / "source", smollm2), "-o", model, "--weights", "f32"
    )
    return folder / "home", model


@pytest.fixture
def model(compiled):
    return compiled[1]


@pytest.fixture
def cli(build, compiled, tmp_path):
    adb = tmp_path / "adb"
    stand_in = shlex.join([sys.executable, str(Path(__file__).with_name("stand_in_adb.py"))])
    adb.write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
    adb.chmod(0o755)
    (tmp_path / "device").mkdir()
    cli = Linnet(build, compiled[0])
    cli.environment |= {"ADB": str(adb), "DEVICE": str(tmp_path / "device")}
    return cli


@pytest.fixture
def arm64(build):
    if not (build.parent / "arm64/bin/linnet").exists() or not shutil.which("qemu-aarch64"):
        pytest.skip("there is no arm64 program yet; scripts/arm.sh runs this test")


def test_a_dry_run_prints_the_steps_and_takes_none(cli, model, tmp_path):
    steps = [
        shlex.split(line)
        for line in cli.run("bench", model, *BRIEFLY, *ON_PHONE, "--dry-run")[0].splitlines()
    ]
    assert all(step[1:3] == ["-s", "phone 1"] for step in steps)
    assert [step[-2] for step in steps if step[3] == "push"][1] == str(model)
    assert {"bench", "--minutes=0.02", "--json"} <= set(shlex.split(steps[-1][-1]))
    assert not list((tmp_path / "device").iterdir())


def test_a_program_for_another_cpu_is_refused(cli, model):
    assert "not a Linux program for arm64" in cli.refusal(
        "tune", model, *ON_PHONE, "--program", model, status=2
    )


@pytest.mark.usefixtures("arm64")
def test_bench_brings_the_evidence_back(cli, model, tmp_path):
    text, _ = cli.run("bench", model, *BRIEFLY, *ON_PHONE, "-o", tmp_path / "run.json")
    report = json.loads((tmp_path / "run.json").read_text())
    assert report["serial"] == "phone 1"
    assert report["engine"]["device"].endswith("dotprod")
    assert report["model"]["identity"] == cli.json("show", model)["identity"]
    assert [sample["tokens"] for sample in report["samples"]] == [5] * len(report["samples"])
    assert f"{report['decode_tps']:.1f} tokens/s" in text
    assert (tmp_path / "run.svg").exists()


@pytest.mark.usefixtures("arm64")
def test_tune_runs_there(cli, model, tmp_path):
    report = cli.json(
        "tune", model, "--seconds", 3, "--context", 256, *ON_PHONE, "--export", tmp_path / "phone.json"
    )
    assert report["serial"] == "phone 1"
    assert report["hashes_agree"]
    assert (tmp_path / "phone.json").exists() == (report["verdict"] != "inconclusive")
    assert not (cli.home / "profiles").exists()


@pytest.mark.usefixtures("arm64")
@pytest.mark.parametrize(
    ("word", "status", "doing"), [("push", 1, "pushing"), ("bench", 255, "running"), ("bench", 0, "running")]
)
def test_a_device_that_vanishes_is_named_and_old_evidence_stays(cli, model, tmp_path, word, status, doing):
    cli.environment |= {"VANISH": word, "VANISH_STATUS": str(status)}
    (tmp_path / "run.json").write_text("earlier")
    message = cli.refusal("bench", model, *BRIEFLY, *ON_PHONE, "-o", tmp_path / "run.json")
    assert f"the device phone 1 was out of reach while {doing}" in message
    assert (tmp_path / "run.json").read_text() == "earlier"
