#!/usr/bin/env bash
# Usage: lint.sh [--fix]
# Runs every linter on all the code, and fails if any has a warning. With --fix it only formats.
source "$(dirname "$0")/common.sh"

clang_tool() {
  if have "$1-19"; then echo "$1-19" && return; fi
  have "$1" || die "$1-19 is not installed"
  say "$1-19 is not installed. Using $("$1" --version | grep -m1 version), whose verdict may differ"
  echo "$1"
}

scripts/packages.sh lint
venv=$(scripts/venv.sh)
clang_format=$(clang_tool clang-format)
format_sources() {
  find benchmarks examples include src tests \( -name '*.cpp' -o -name '*.c' -o -name '*.h' \) \
    -exec "$clang_format" "$@" {} +
}

if [[ ${1:-} == --fix ]]; then
  format_sources -i
  "$venv/bin/ruff" check --select I --fix
  "$venv/bin/ruff" format
  exit
fi

# The files that this machine compiles. Headers are checked through them.
tidy_sources() {
  "$venv/bin/python" - <<'PYTHON' | xargs -0 -n 1 -P "$jobs_at_once" "$clang_tidy" -p build/release --quiet 2>&1 |
import json, pathlib
commands = json.loads(pathlib.Path("build/release/compile_commands.json").read_text())
files = {pathlib.Path(command["file"]).resolve() for command in commands}
for file in sorted(files):
    if not file.is_relative_to(pathlib.Path("build").resolve()):
        print(file, end="\0")
PYTHON
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}

failed=()
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

check clang-format format_sources --dry-run --Werror
check "ruff check" "$venv/bin/ruff" check
check "ruff format" "$venv/bin/ruff" format --check
if [[ -n $(find benchmarks -name '*.py') ]]; then check mypy "$venv/bin/mypy"; fi
clang_tidy=$(clang_tool clang-tidy)
scripts/build.sh tests # clang-tidy needs the compile commands, and any generated headers.
check clang-tidy tidy_sources

[[ ${#failed[@]} -eq 0 ]] || die "these found problems: ${failed[*]}"
