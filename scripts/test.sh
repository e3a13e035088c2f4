#!/usr/bin/env bash
# Builds everything, then runs the C++ tests and the Python ones.
source "$(dirname "$0")/common.sh"

scripts/packages.sh build test browser

# One mostly waits for the network and the other needs the CPU, so they run together. If the first fails, the
# second call tries again and reports.
scripts/venv.sh >/dev/null &
scripts/build.sh tests
wait
venv=$(scripts/venv.sh)

say "C++ tests"
ctest --test-dir build/release --parallel "$jobs_at_once" --output-on-failure --no-tests=error
say "Python tests"
"$venv/bin/python" -m pytest -q -ra tests/python
