#!/usr/bin/env bash
# Usage: gradle.sh [--native] ARGUMENT...
# Builds the Kotlin library's native halves for this machine, and runs Gradle. Tasks for Kotlin/Native on Linux need
# --native, which fetches its compiler.
source "$(dirname "$0")/common.sh"

scripts/build.sh kotlin >&2
options=(-p bindings/kotlin)
if [[ ${1:-} == --native ]]; then
  shift
  if [[ $(uname) == Linux ]]; then
    native=$(scripts/kotlin_tools.sh native)
    options+=(-Pkotlin.native.home="$native")
    export LD_LIBRARY_PATH="$native/links${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    # libclang handles signals that the JVM needs too.
    LD_PRELOAD="$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")/lib/libjsig.so"
    export LD_PRELOAD
  fi
fi
exec "$(scripts/kotlin_tools.sh gradle)/bin/gradle" "${options[@]}" "$@"
