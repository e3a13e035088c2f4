#!/usr/bin/env bash
# Prints a prefix that holds ONNX Runtime's C header, for LINNET_ONNX_PREFIX. Debian 12 has none, so it comes from
# conda-forge. Without micromamba it prints nothing, and the build has the NPU back end only if it finds another.
source "$(dirname "$0")/common.sh"

fetch_header() { micromamba create -y -q -p "$prefix" -c conda-forge --no-deps 'onnxruntime-cpp=1.24.2=*cpu*'; }

prefix="${LINNET_ONNX_PREFIX:-$cache_folder/onnxruntime}"
if [[ -z ${LINNET_ONNX_PREFIX:-} && ! -f $prefix/complete ]]; then
  have micromamba || exit 0
  install_once "$prefix" fetch_header || {
    say "ONNX Runtime's header could not be fetched; going on without it"
    exit 0
  }
fi
echo "$prefix"
