"""Where a kb keeps what is not a note. Paths count from the `kb/` folder."""

EVENTS_PER_CHUNK = 500
IMPORT_RECORD = "mission/import.json"
PREFLIGHT = "mission/preflight.json"
PROPOSALS = "mission/proposals"
REPORT = "reports/REPORT.md"


def data_folder(experiment: str) -> str:
    return f"research/data/{experiment}"


def measurement_path(experiment: str) -> str:
    return f"{data_folder(experiment)}/measurement.json"


def confirmation_path(champion: str) -> str:
    """Fresh runs of the baseline against a champion: the win that made it, or its `champion_name`."""
    return f"{data_folder(champion)}/confirmation.json"


def verification_path(experiment: str, number: int) -> str:
    return f"{data_folder(experiment)}/verification-{number}.json"


def carried_patch_path(experiment: str, onto: str) -> str:
    return f"{data_folder(experiment)}/on-{onto[:12]}.patch"


def push_path(commit: str) -> str:
    return f"mission/pushes/{commit}.json"


def patch_path(experiment: str) -> str:
    return f"{data_folder(experiment)}/change.patch"


def duel_path(key: str) -> str:
    """Names the last experiment that measured this champion, candidate and evaluator."""
    return f"research/data/duels/{key[:2]}/{key[2:]}"


def proposal_path(number: int, name: str) -> str:
    """`name` is MISSION.md, evaluator.patch or proposal.json."""
    return f"{PROPOSALS}/{number:03d}/{name}"


def log_path(seq: int) -> str:
    return f"log/{(seq - 1) // EVENTS_PER_CHUNK + 1:04d}.jsonl"
