"""Stands in for adb. The device is the folder DEVICE, and its arm64 programs run under qemu.

With VANISH, the device goes away during the first command that has that word, and adb exits with
VANISH_STATUS.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

device = Path(os.environ["DEVICE"])
flag, serial, verb, *arguments = sys.argv[1:]
if flag != "-s" or serial != "phone 1" or (device / "gone").exists():
    sys.exit(f"adb: device '{serial}' not found")


def local(text):
    return text.replace("/data/local/tmp", str(device))


line = local(" ".join(arguments))
vanishes = "VANISH" in os.environ and os.environ["VANISH"] in [verb, *line.split()]
if vanishes:
    (device / "gone").touch()

if verb == "get-state":
    print("device")
elif verb == "push":
    source, target = Path(arguments[-2]), Path(local(arguments[-1]))
    if vanishes:
        sys.exit("adb: error: failed to read copy response: EOF")
    if not target.exists() or target.stat().st_mtime != source.stat().st_mtime:
        shutil.copy2(source, target)
elif line == "uname -m":
    print("aarch64")
else:
    program = shlex.quote(str(device / "linnet" / "linnet"))
    emulated = line.replace(
        f" {program} ", f" qemu-aarch64 -cpu cortex-a76 {program} ", line.startswith("env ")
    )
    done = subprocess.run(["sh", "-c", emulated], stdout=subprocess.PIPE, check=False)
    sys.stdout.buffer.write(done.stdout[:100] if vanishes else done.stdout)
    sys.exit(int(os.environ["VANISH_STATUS"]) if vanishes else done.returncode)
