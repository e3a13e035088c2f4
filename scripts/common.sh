# Sourced by the other scripts. It moves to the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs_at_once="${JOBS:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}"

say() { echo "== $*" >&2; }

die() {
  echo "error: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }
