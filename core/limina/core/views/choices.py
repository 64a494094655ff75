"""What a person can type now: on the issue, or in a terminal."""

from limina.core.lifecycle import choices
from limina.core.views.markdown import bullets
from limina.kb.state import State, Status

_MOVES = {
    "start": "begins the work",
    "resume": "goes on from here",
    "pause": "pauses it",
    "stop": "ends it, and keeps what was found",
    "archive": "puts it away",
}


def what_to_type(state: State, *, on_issue: bool) -> str:
    def command(name: str, rest: str = "") -> str:
        words = ["/limina", name, rest] if on_issue else ["limina", name, str(state.mission), rest]
        return f"`{' '.join(filter(None, words))}`"

    say = "A comment" if on_issue else command("steer", "TEXT")
    lines = []
    if state.proposal:
        approve = command("approve") if on_issue else command("steer", "--kind approval")
        lines.append(f"{approve} freezes proposal {state.proposal}")
    if state.waiting_for == "budget":
        lines.append(f"{command('budget', 'NAME=VALUE')} raises `usd`, `hours`, `experiments` or `tokens`")
    elif state.status in (Status.RUNNING, Status.WAITING):
        does = {"answer": "answers the question", "approval": "asks for changes"}
        lines.append(f"{say} {does.get(state.waiting_for or '', 'steers the agent')}")
    if wins := state.open_wins:
        lines.append(f"{command('verify', wins[-1].name)} measures that win again")
    needs_a_person = state.status == Status.WAITING and not state.wake_at
    unhelpful = ["resume", "pause"] if needs_a_person else []
    if state.status not in (Status.COMPLETE, Status.STOPPED):
        unhelpful.append("archive")
    for move in (move for move in choices(state.status) if move not in unhelpful):
        typed = command(move) if on_issue or move != "archive" else command("mission archive")
        lines.append(f"{typed} {_MOVES[move]}")
    return bullets([*lines, "`/limina help` lists every command" if on_issue else None])
