"""Where the tests find Vulkan and ONNX Runtime. Every one of these devices is emulated on the CPU."""

import importlib.util
import json
import os
from pathlib import Path

import pytest

CPU, VULKAN, HYBRID, NPU = 1, 2, 3, 4

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def package_file(package, pattern):
    found = importlib.util.find_spec(package)
    if not found:
        pytest.skip(f"{package} is not installed")
    return str(next(Path(found.origin).parent.rglob(pattern)))


def shim(build):
    """A Vulkan loader that does what the words of LINNET_SHIM say."""
    path = build / "lib" / "libvulkan_shim.so"
    if not path.exists():
        pytest.skip("this build has no Vulkan back end")
    return str(path)


def onnx_library(build):
    if "LINNET_ONNX_HEADERS-NOTFOUND" in (build / "CMakeCache.txt").read_text():
        pytest.skip("this build has no NPU back end")
    return package_file("onnxruntime", "libonnxruntime.*")


def cpu_provider(form):
    return json.dumps({"provider": "cpu", "form": form})


def qualcomm_provider(**changes):
    """Qualcomm's x86 build, which compiles for a Snapdragon 8 Elite and then simulates it."""
    plugin = package_file("onnxruntime_qnn", "libonnxruntime_providers_qnn.so")
    options = {"htp_arch": "79", "soc_model": "69"}
    return json.dumps({"provider": "qnn", "plugin": plugin, "options": options} | changes)


def operations_on(backend, segments):
    return sum(one["end"] - one["first"] for one in segments if one["backend"] == backend)
