#!/usr/bin/env bash
# Usage: test.sh [kotlin|packages]
# Builds everything, then runs the C++ tests and the Python ones; or only the slow ones that are named.
source "$(dirname "$0")/common.sh"

scripts/packages.sh build test browser

# One mostly waits for the network and the other needs the CPU, so they run together. If the first fails, the
# second call tries again and reports.
scripts/venv.sh >/dev/null &
scripts/build.sh tests
wait
venv=$(scripts/venv.sh)

if [[ $# -gt 0 ]]; then
  scripts/packages.sh "$1"
  say "Tests of $1"
  exec "$venv/bin/python" -m pytest -q -ra --durations=0 -m "$1" "tests/python/test_$1.py"
fi

say "C++ tests"
ctest --test-dir build/release --parallel "$jobs_at_once" --output-on-failure --no-tests=error
say "Python tests"
"$venv/bin/python" -m pytest -q -ra tests/python
