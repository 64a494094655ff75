#!/usr/bin/env bash
# Installs requirements/$1.lock into the Action's private environment, and prints that environment's Python.
# It is named after the locks, so a runner that keeps its disk reuses it, and no upgrade changes it under another job.
# It is never put in the Actions cache: any workflow can write that, and restoring it can replace any file here.
set -euo pipefail
locks="$(dirname "$0")/../../../../requirements"

# A set-up step may have put another Python first, for the mission's own use: an old one, or one without our wheels.
describe='import pip, sys; print(sys.base_prefix, sys.version)
sys.exit(sys.version_info < (3, 11) or sys.implementation.name != "cpython" or "t" in sys.abiflags)'
for python in python3 /usr/bin/python3 ""; do
  [ -n "$python" ] || { echo "Limina needs Python 3.11 or later, with pip, as python3." >&2; exit 1; }
  identity=$("$python" -I -c "$describe" 2>/dev/null) && break
done
name=$({ echo "$identity"; cat "$locks"/*.lock; } | sha256sum)
venv="${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}/limina/${name:0:16}"

# Wheels only: nothing runs while they are installed, so no package sees this job's secrets.
checked=(--quiet --no-deps --require-hashes --only-binary :all:)
with_pip() {
  "$python" -I -m pip --python "$venv/bin/python" install --disable-pip-version-check --no-compile \
    "${checked[@]}" -r "$locks/$1.lock"
}
with_uv() {
  [ -e "$venv/bin/uv" ] || with_pip installer
  "$venv/bin/uv" pip install --no-config --no-cache --system-certs --python "$venv/bin/python" \
    "${checked[@]}" -r "$locks/$1.lock"
}

mkdir -p "$venv"
exec 9>"$venv/installing"
flock 9
if [ ! -e "$venv/$1.installed" ]; then
  compgen -G "$venv/*.installed" >/dev/null || "$python" -I -m venv --without-pip "$venv"
  # A hosted runner starts empty every time, so it gets the faster installer. Only pip knows of a team's mirror.
  { [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ -z "${PIP_INDEX_URL:-}" ] && with_uv "$1"; } >&2 || with_pip "$1" >&2
  touch "$venv/$1.installed"
fi
echo "$venv/bin/python"
