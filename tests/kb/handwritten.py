"""Small kbs as people write them, in Limina's current format and in its older one."""

LINKS = "\n## Links\n\n- [[ACTIVE]]\n- [[CHALLENGE]]\n"
H1, E1 = "research/hypotheses/H001-cache.md", "research/experiments/E001-trial.md"
F1 = "research/findings/F001-no-help.md"

CURRENT = {
    "mission/CHALLENGE.md": "---\naliases: [CHALLENGE]\n---\n# Research Mission\n\n## Objective\n\n"
    "Answer faster.\n\n## Context\n\n## Success Criteria\n\n"
    "## Constraints\n\n## Links\n\n[[ACTIVE]] [[DASHBOARD]]\n",
    "ACTIVE.md": f"# Active\n\n## Current Objective\n\n## Next Step\n\n## Blocker\n{LINKS}",
    "DASHBOARD.md": f"# Dashboard\n\n## Entry Points\n\n[[warm-up]], `[[not a link]]`\n{LINKS}",
    "lessons/warm-up.md": "Warm up first.\n",
    H1: '---\nstatus: "REJECTED"\ncreated: "2026-01-05"\ntags: []\n---\n# H001 — A cache helps\n\n'
    "> **Status**: REJECTED | PROPOSED | TESTING\n\n## Statement\n\nIt does.\n\n"
    f"## Test Plan\n\n- Reject if: p95 > 40.0\n{LINKS}- [[E001-trial|the trial]]\n- [[F001]]\n",
    E1: '---\nstatus: "COMPLETED"\nhypothesis: "H001"\ncreated: "2026-01-06"\n---\n'
    f"# E001 — Trial\n\n## Setup\n\nRun bench.py.\n\n## Results\n\np95 was 41.27 ms.\n"
    f"{LINKS}- [[H001]]\n- [[F001]]\n",
    F1: '---\nhypothesis: "H001"\nexperiment: "E001"\nimpact: "LOW"\ncreated: "2026-01-07"\n---\n'
    "# F001 — No help\n\n## Finding\n\nIt does not.\n\n"
    "## Evidence\n\np95 was 41,3 ms (3.2% over); p50 12.5.\n"
    f"{LINKS}- [[H001]]\n- [[E001]]\n",
    "research/data/E001/runs.csv": "p50\n12.48\n",
}

OLDER = {
    "mission/CHALLENGE.md": "# Challenge\n\n> **Status**: ACTIVE\n\n"
    "## Objective\n\nRésumés, faster.\n\n## Scope\n\nAll.\n",
    "mission/BACKLOG.md": "- T001\n",
    "INDEX.md": "# Index\n",
    "tasks/T001-look.md": "# T001\n",
    H1: "\ufeff# H001 — A cache helps\r\n\r\n> **Status**: Confirmed (mostly)\r\n> **Task**: T001\r\n"
    "> **Created**: 2026-01-05, morning\r\n\r\nA word first.\r\n\r\n"
    "## Rationale\r\n\r\nSee [[Elsewhere]].\r\n",
    "research/hypotheses/H003-other idea.md": "# H003: Another\n\n> **Status**: parked\n",
    "research/hypotheses/README.md": "One file each.\n",
    E1: "# E001 — Trial\n\n> **Status**: COMPLETED\n> **Hypothesis**: H001, H003\n> **Verdict**: WIN\n",
    F1: "# F001 — Helps\n\n> **Date**: 2026-01-07\n> **Hypothesis**: H001\n> **Experiment**: E001\n"
    "> **Impact**: HIGH\n\n## Evidence\n\nIt took 9.9 s.\n",
    "research/data/E001-seeds/research/hypotheses/H001-mock.md": "# H001 — Not a note\n",
    "research/data/E002/measurement.json": "{}",
    "research/data/plot.png": b"\x89PNG\xff\x00",
}
