#!/usr/bin/env bash
# Installs requirements/$1.lock into the Action's private environment, and prints that environment's Python.
# It is named after the locks, so a self-hosted runner reuses it and no upgrade changes it under another job.
set -euo pipefail
locks="$GITHUB_ACTION_PATH/requirements"

# A set-up step may have put an older Python first, for the mission's own use.
for python in python3 /usr/bin/python3 ""; do
  [ -n "$python" ] || { echo "Limina needs Python 3.11 or later, with pip, as python3." >&2; exit 1; }
  "$python" -I -c 'import pip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
done
name=$({ "$python" -I -c 'import sys; print(sys.base_prefix, sys.version)'; cat "$locks"/*.lock; } | sha256sum)
venv="${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}/limina/${name:0:16}"

mkdir -p "$venv"
exec 9>"$venv/installing"
flock 9
if [ ! -e "$venv/$1.installed" ]; then
  [ -e "$venv/base.installed" ] || "$python" -I -m venv --without-pip "$venv"
  # Wheels only: nothing runs while they are installed, so no package sees this job's secrets.
  "$python" -I -m pip --python "$venv/bin/python" install --quiet --disable-pip-version-check --no-compile \
    --no-deps --require-hashes --only-binary :all: -r "$locks/$1.lock" >&2
  touch "$venv/$1.installed"
fi
echo "$venv/bin/python"
