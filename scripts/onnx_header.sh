#!/usr/bin/env bash
# Prints a prefix that holds ONNX Runtime's C header, for LINNET_ONNX_PREFIX. Debian 12 has none, so it comes from
# conda-forge. Without micromamba it prints nothing, and the build has the NPU back end only if it finds another.
source "$(dirname "$0")/common.sh"

prefix="${LINNET_ONNX_PREFIX:-${XDG_CACHE_HOME:-$HOME/.cache}/linnet/onnxruntime}"
if [[ -z ${LINNET_ONNX_PREFIX:-} && ! -f $prefix/complete ]]; then
  have micromamba || exit 0
  mkdir -p "$(dirname "$prefix")"
  exec 9>"$prefix.lock"
  if have flock; then flock 9; fi
  if [[ ! -f $prefix/complete ]]; then
    rm -rf "$prefix"
    micromamba create -y -q -p "$prefix" -c conda-forge --no-deps 'onnxruntime-cpp=1.24.2=*cpu*' >&2 || {
      say "ONNX Runtime's header could not be fetched; going on without it"
      exit 0
    }
    touch "$prefix/complete"
  fi
fi
echo "$prefix"
