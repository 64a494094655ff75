#!/usr/bin/env bash
# Makes bubblewrap work on a hosted runner. A failure here is left to the run, which explains it on the issue.
[ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] || exit 0
if ! command -v bwrap >/dev/null; then
  sudo apt-get install -qy bubblewrap || { sudo apt-get update -q && sudo apt-get install -qy bubblewrap; }
fi
sudo sysctl -qew kernel.apparmor_restrict_unprivileged_userns=0
exit 0
