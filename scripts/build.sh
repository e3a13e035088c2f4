#!/usr/bin/env bash
# Usage: build.sh WHAT [PRESET]
# WHAT is program (the command line), product (with the libraries and examples) or tests (everything).
source "$(dirname "$0")/common.sh"

preset="${2:-release}"
case "${1:-}" in
  program) groups=(build) tests=OFF target=linnet_program ;;
  product) groups=(build) tests=OFF target=all ;;
  tests) groups=(build test) tests=ON target=all ;;
  *) die "usage: build.sh program|product|tests [PRESET]" ;;
esac

scripts/packages.sh "${groups[@]}"
# Ninja configures again by itself when a CMake file changes.
if [[ ! -f build/$preset/build.ninja ]] || ! grep -qx "LINNET_TESTS:BOOL=$tests" "build/$preset/CMakeCache.txt"; then
  cmake --preset "$preset" -DLINNET_TESTS="$tests" --log-level=WARNING
fi
cmake --build "build/$preset" --parallel "$jobs_at_once" --target "$target"
