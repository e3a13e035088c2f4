"""What the shared libraries show to the programs that load them."""

import re
import subprocess

import pytest
from conftest import ROOT


@pytest.mark.parametrize(
    ("library", "headers"), [("liblinnet", ["linnet.h"]), ("liblinnet_compiler", ["linnet.h", "compiler.h"])]
)
def test_the_headers_are_all_that_is_exported(build, library, headers):
    command = ["nm", "--dynamic", "--defined-only", build / "lib" / f"{library}.so"]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    exported = {line.split()[-1] for line in listing.splitlines()}
    source = "".join((ROOT / "include" / "linnet" / header).read_text() for header in headers)
    assert exported == set(re.findall(r"^LINNET_API [^(]*(linnet_\w+)\(", source, re.MULTILINE))
