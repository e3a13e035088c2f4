#!/usr/bin/env bash
# Usage: build.sh WHAT [PRESET]
# WHAT is program (the command line), product (with the libraries and examples), tests (everything), layers
# (the C++ tests below the front ends) or threaded (the tests of code that uses threads).
source "$(dirname "$0")/common.sh"

preset="${2:-release}"
case "${1:-}" in
  program) groups=(build) tests=OFF targets=(linnet_program) ;;
  product) groups=(build) tests=OFF targets=(all) ;;
  tests) groups=(build test) tests=ON targets=(all) ;;
  layers) groups=(build test) tests=ON targets=(layer_tests) ;;
  threaded) groups=(build test) tests=ON targets=(platform_tests api_tests) ;;
  *) die "usage: build.sh program|product|tests|layers|threaded [PRESET]" ;;
esac

scripts/packages.sh "${groups[@]}"
LINNET_ONNX_PREFIX=$(scripts/onnx_header.sh)
export LINNET_ONNX_PREFIX
# Ninja configures again by itself when a CMake file changes.
if [[ ! -f build/$preset/build.ninja ]] || ! grep -qx "LINNET_TESTS:BOOL=$tests" "build/$preset/CMakeCache.txt"; then
  cmake --preset "$preset" -DLINNET_TESTS="$tests" --log-level=WARNING
fi
cmake --build "build/$preset" --parallel "$jobs_at_once" --target "${targets[@]}"
