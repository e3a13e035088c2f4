"""What a shared library exports, and what the headers declare."""

import re
import subprocess

from conftest import ROOT


def exported_by(library, nm="nm"):
    command = [nm, "--dynamic", "--defined-only", library]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return {line.split()[-1] for line in listing.splitlines()}


def declared_in(*headers):
    source = "".join((ROOT / "include" / "linnet" / header).read_text() for header in headers)
    return set(re.findall(r"^LINNET_API [^(]*(linnet_\w+)\(", source, re.MULTILINE))
