"""Counts the instructions in the Arm kernels' inner loops, and fails if one is over its limit.

Usage: count_arm_loops.py [BUILD_FOLDER] [--show TEXT]

The cycles are llvm-mca's estimates with every load a cache hit. Neither figure is a measured speed.
"""

import argparse
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A little core and a big one. The Neoverse N1 and N2 stand in for their siblings, the Cortex-A76 and A710.
CORES = {
    "neon": ("cortex-a53", "cortex-a72"),
    "dotprod": ("cortex-a55", "neoverse-n1"),
    "i8mm": ("cortex-a510", "neoverse-n2"),
}
MULTIPLY_ADDS = {"smmla": 32, "sdot": 16, "smull": 8, "smull2": 8, "smlal": 8, "smlal2": 8, "fmla": 4}
MCA_ITERATIONS = 100


@dataclass(frozen=True)
class Loop:
    tier: str
    title: str
    function: str  # A pattern for the demangled name.
    limit: float  # Instructions for each 32 multiply-adds.
    may_use_stack: bool = False


def q4_sweep(tokens: int) -> str:
    return rf"sweep_panel<.*WeightType\)3, {tokens}ul>"


LOOPS = [
    Loop("neon", "q4, 1 token", q4_sweep(1), 10.0),
    Loop("neon", "q4, 2 or more tokens", q4_sweep(2), 8.5, may_use_stack=True),
    Loop("dotprod", "q4, 1 token", q4_sweep(1), 6.5),
    Loop("dotprod", "q4, 2 tokens", q4_sweep(2), 5.0, may_use_stack=True),
    Loop("dotprod", "q4, 4 tokens", q4_sweep(4), 4.5, may_use_stack=True),
    Loop("dotprod", "GEMM", r"multiply_expanded<.*, 4ul>", 2.9),
    Loop("i8mm", "GEMM", r"multiply_expanded<.*, 4ul>", 1.9),
    Loop("neon", "attention, f16 cache", r"multiply_registers<.*, true, 6ul, 4ul>", 15.0),
    Loop("neon", "attention, f32 cache", r"multiply_registers<.*, false, 6ul, 4ul>", 13.5),
    Loop("neon", "attention, 4-bit codes", r"multiply_codes<.*, 4, 6ul>", 12.0, may_use_stack=True),
    Loop("dotprod", "attention, q8 cache", r"multiply_codes<.*, 8, 6ul>", 3.0, may_use_stack=True),
    Loop("dotprod", "attention, 4-bit codes", r"multiply_codes<.*, 4, 6ul>", 3.8, may_use_stack=True),
    Loop("dotprod", "attention, 3-bit codes", r"multiply_codes<.*, 3, 6ul>", 4.0, may_use_stack=True),
]


def run_llvm(tool: str, *arguments: str, text: str = "") -> str:
    program = shutil.which(f"{tool}-19") or shutil.which(tool) or sys.exit(f"error: {tool} is not installed")
    return subprocess.run(
        [program, *arguments], input=text, text=True, check=True, stdout=subprocess.PIPE
    ).stdout


def disassemble(build: Path, tier: str) -> dict[str, dict[int, str]]:
    """Each function's instructions, by address."""
    objects = [str(path) for path in build.glob(f"CMakeFiles/linnet_kernels.dir/src/kernels/{tier}/*.o")]
    if not objects:
        sys.exit(f"error: {build} holds no objects of the {tier} tier; run scripts/arm.sh")
    listing = run_llvm("llvm-objdump", "-dC", "--no-show-raw-insn", "--mattr=+dotprod,+i8mm", *objects)
    functions: dict[str, dict[int, str]] = {}
    current: dict[int, str] = {}
    for line in listing.splitlines():
        if label := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            current = functions.setdefault(label[1], {})
        elif instruction := re.match(r"\s*([0-9a-f]+):\s+([^</]*)", line):
            current[int(instruction[1], 16)] = " ".join(instruction[2].split())
    return functions


def multiply_adds(body: list[str]) -> int:
    """Only products of bytes or floats count: wider integer ones are the cost of scaling."""
    products = [line for line in body if line.startswith("fmla") or re.search(r"\.(4|8|16)b", line)]
    return sum(MULTIPLY_ADDS.get(line.split()[0], 0) for line in products)


def inner_loop(code: dict[int, str]) -> list[str]:
    """Of the runs of straight code that end in a branch to their own start, the one that multiplies most."""
    branch = re.compile(r"(b|b\.\w+|cbn?z|tbn?z) .*?0x([0-9a-f]+)$")
    loops: list[list[str]] = [[]]
    for end, line in code.items():
        if (found := branch.match(line)) and (start := int(found[2], 16)) in code and start < end:
            body = [code[address] for address in range(start, end, 4)]
            if not any(branch.match(other) for other in body):
                loops.append([*body, line[: found.start(2) - 2] + "start"])
    return max(loops, key=multiply_adds)


def estimate_cycles(body: list[str], core: str) -> float:
    options = ["-mtriple=aarch64", f"-mcpu={core}", f"-iterations={MCA_ITERATIONS}", "-all-views=false"]
    report = run_llvm("llvm-mca", *options, "-summary-view", text="\n".join(["start:", *body]))
    return int(report.split("Total Cycles:")[1].split()[0]) / MCA_ITERATIONS


def main() -> None:
    parser = argparse.ArgumentParser(description="Counts the instructions in the Arm kernels' inner loops.")
    parser.add_argument("build", nargs="?", type=Path, default=Path("build/arm64"))
    parser.add_argument("--show", metavar="TEXT", help="also list the loops whose tier and title hold this")
    arguments = parser.parse_args()

    functions = {tier: disassemble(arguments.build, tier) for tier in CORES}
    problems = []
    print("For each 32 multiply-adds:\n")
    print("| Tier | Loop | Instructions | Limit | Cycles, little core | Cycles, big core |")
    print("|---|---|---|---|---|---|")
    for loop in LOOPS:
        name = f"{loop.tier} {loop.title}"
        matches = [code for label, code in functions[loop.tier].items() if re.search(loop.function, label)]
        body = inner_loop(matches[0]) if len(matches) == 1 else []
        if not body:
            problems.append(f"{name}: the loop was not found")
            continue
        units = multiply_adds(body) / 32
        count = len(body) / units
        cycles = " | ".join(
            f"{estimate_cycles(body, core) / units:.2f} ({core})" for core in CORES[loop.tier]
        )
        print(f"| `{loop.tier}` | {loop.title} | {count:.2f} | {loop.limit} | {cycles} |")
        if arguments.show and arguments.show in name:
            print("\n".join(body))
        if count > loop.limit:
            problems.append(f"{name}: {count:.2f} instructions is over the limit of {loop.limit}")
        if not loop.may_use_stack and any("[sp" in line for line in body):
            problems.append(f"{name}: the loop spills to the stack")
    if problems:
        sys.exit("\n".join(f"error: {problem}" for problem in problems))


if __name__ == "__main__":
    main()
