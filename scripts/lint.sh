#!/usr/bin/env bash
# Usage: lint.sh [--fix]
# Runs every linter on all the code, and fails if any has a warning. With --fix it only formats.
source "$(dirname "$0")/common.sh"

# Usage: clang_tool NAME RELEASE
clang_tool() {
  if have "$1-$2"; then echo "$1-$2" && return; fi
  have "$1" || die "$1-$2 is not installed"
  say "$1-$2 is not installed. Using $("$1" --version | grep -m1 version), whose verdict may differ"
  echo "$1"
}

scripts/packages.sh lint kotlin
venv=$(scripts/venv.sh)
clang_format=$(clang_tool clang-format 19)
format_sources() {
  find benchmarks bindings/kotlin/native examples include src tests \( -name '*.cpp' -o -name '*.c' -o -name '*.h' \) \
    -exec "$clang_format" "$@" {} +
}
ktlint() {
  java -XX:TieredStopAtLevel=1 --add-opens=java.base/java.lang=ALL-UNNAMED \
    -jar "$(scripts/kotlin_tools.sh ktlint)"/ktlint-cli-*.jar "$@" {apps,bindings,examples}/'**/*.'{kt,kts}
}

if [[ ${1:-} == --fix ]]; then
  format_sources -i
  "$venv/bin/ruff" check --select I --fix
  "$venv/bin/ruff" format
  ktlint --format
  exit
fi

# Usage: compiled_sources PRESET
compiled_sources() {
  "$venv/bin/python" - "build/$1/compile_commands.json" <<'PYTHON' | sort -u
import json, pathlib, sys
for command in json.loads(pathlib.Path(sys.argv[1]).read_text()):
    if not command["file"].endswith("/build_id.cpp"):  # It is generated, and only by a build.
        print(pathlib.Path(command["file"]).resolve())
PYTHON
}

# Usage: tidy PRESET [OPTION...] <FILES. Headers are checked through the files.
tidy() {
  tr '\n' '\0' | xargs -0 -n 1 -P "$jobs_at_once" "$clang_tidy" -p "build/$1" --quiet "${@:2}" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}

# Joined files include .cpp files, and carry a flag that only g++ knows.
tidy_sources() {
  compiled_sources unity |
    tidy unity --checks=-bugprone-suspicious-include --extra-arg=-Wno-unknown-warning-option
}

# The files that only Arm compiles, and those with a branch for it. They carry a flag that only g++ knows.
tidy_arm_sources() {
  {
    comm -13 <(compiled_sources unity) <(compiled_sources arm64) | grep -v /Unity/
    grep -rl --include='*.cpp' __aarch64__ "$PWD/src" "$PWD/tests"
  } | tidy arm64 --extra-arg=-Wno-ignored-optimization-argument --extra-arg=-Wno-unknown-warning-option
}

failed=()
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

check clang-format format_sources --dry-run --Werror
check ktlint ktlint
check "ruff check" "$venv/bin/ruff" check
check "ruff format" "$venv/bin/ruff" format --check
if [[ -n $(find benchmarks -name '*.py') ]]; then check mypy "$venv/bin/mypy"; fi
clang_tidy=$(clang_tool clang-tidy 22) # It passes over system headers, which halves its time.
scripts/packages.sh build test
LINNET_ONNX_PREFIX=$(scripts/onnx_header.sh)
export LINNET_ONNX_PREFIX
cmake --preset unity -DLINNET_TESTS=ON --log-level=WARNING
cmake --build build/unity --target linnet_shaders >/dev/null
check clang-tidy tidy_sources
if have apt-get; then
  scripts/arm.sh --configure
  check "clang-tidy for Arm" tidy_arm_sources
fi

[[ ${#failed[@]} -eq 0 ]] || die "these found problems: ${failed[*]}"
