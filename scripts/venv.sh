#!/usr/bin/env bash
# Prints the folder of the Python environment for tests and linters, and makes it if need be. It takes
# gigabytes, so it is kept outside the tree, where clones with the same requirements share it.
source "$(dirname "$0")/common.sh"

requirements=tests/python/requirements.txt
python="${PYTHON:-python3}"
key=$("$python" - "$requirements" <<'PYTHON'
import hashlib, pathlib, sys
if sys.version_info < (3, 11):
    sys.exit("error: the tests need Python 3.11 or later; name one in PYTHON")
print(hashlib.sha256(pathlib.Path(sys.argv[1]).read_bytes() + sys.version.encode()).hexdigest()[:16])
PYTHON
)
venv="$cache_folder/venv-$key"

make_venv() {
  "$python" -m venv "$venv"
  local pip=("$venv/bin/python" -m pip install --quiet)
  "${pip[@]}" "$(grep '^uv==' "$requirements")"
  # uv is many times faster, but does not read pip's settings.
  if ! "$venv/bin/uv" pip install --quiet --native-tls --python "$venv/bin/python" -r "$requirements"; then
    say "uv failed; trying pip"
    "${pip[@]}" -r "$requirements"
  fi
}

install_once "$venv" make_venv
echo "$venv"
