"""`limina watch` and `limina attach`: a mission's events as they happen."""

import sys
import threading
from collections.abc import Iterator
from contextlib import nullcontext, suppress

import click

from limina.cli.context import current_project, mission_number
from limina.cli.output import complain, emit, wants_json
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.core.store.branch import TryAgain
from limina.core.store.store import Store
from limina.kb.errors import BadInput, LiminaError
from limina.kb.explain import suggestion
from limina.kb.notes import GuidanceKind
from limina.kb.state import Event, Status
from limina.kb.text import clean, shorten

EVENTS_ON_ATTACHING = 20
_COMMANDS = ("/pause", "/resume", "/interrupt", "/approve", "/detach")
_HELP = "Type to steer. /pause, /resume, /interrupt TEXT, /approve, /detach (or Ctrl-D)."
_SINCE = "Begin after this event."


@click.command()
@mission_number
@click.option("--since", metavar="SEQ", type=click.IntRange(0), default=0, help=_SINCE)
def watch(number: int, since: int) -> None:
    """Print a mission's events, and follow them while it runs. With --json, print those so far.

    \b
    limina watch 1 --since 40
    """
    store = current_project().store(number)
    if wants_json():
        emit([event.model_dump(mode="json") for event in store.read().events(since)], "")
        return
    for event in _follow(store, since, threading.Event(), until_at_rest=True):
        emit(None, _line(event))


@click.command()
@mission_number
@click.option("--since", metavar="SEQ", type=click.IntRange(0), help=_SINCE)
def attach(number: int, since: int | None) -> None:
    """Follow a mission and steer it as you type. Several people can attach at once.

    \b
    Plain text is guidance. Also: /pause, /resume, /interrupt TEXT, /approve, /detach.
    """
    from prompt_toolkit.patch_stdout import patch_stdout

    if wants_json():
        raise BadInput("`attach` is for people. With `--json`, use `watch` and `steer`.")
    store, detached = current_project().store(number), threading.Event()
    state = store.read().state
    first = max(state.seq - EVENTS_ON_ATTACHING, 0) if since is None else since

    def show() -> None:
        try:
            for event in _follow(store, first, detached, until_at_rest=False):
                print(_line(event), flush=True)
        except LiminaError as error:
            print(clean(f"Error: {error}"), flush=True)

    emit(None, f"Attached to mission {number}, which is {state.status}. {_HELP}")
    with patch_stdout() if sys.stdin.isatty() else nullcontext():
        (follower := threading.Thread(target=show, daemon=True)).start()
        for line in filter(None, map(str.strip, _typed())):
            if line.lower() == "/detach":
                break
            try:
                _obey(number, line)
            except LiminaError as error:
                print(clean(f"Error: {error}"), flush=True)
        detached.set()
        follower.join(timeout=5)
    emit(None, "Detached. The mission goes on as it was.")


def _typed() -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter

    if not sys.stdin.isatty():
        yield from sys.stdin
        return
    session: PromptSession[str] = PromptSession(
        "> ", completer=WordCompleter(list(_COMMANDS), sentence=True), complete_while_typing=False
    )
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            yield session.prompt()


def _obey(number: int, line: str) -> None:
    from limina.cli import going

    word, _, text = line.partition(" ")
    match word.lower():
        case "/pause":
            going.apply(number, Control("pause"))
        case "/resume":
            going.set_going_in_background(number, "resume", unsandboxed=False)
        case "/interrupt":
            going.apply(number, Steer(text or "Stop what you are doing.", GuidanceKind.INTERRUPT))
        case "/approve":
            going.apply(number, Steer(text, GuidanceKind.APPROVAL))
        case command if command[1:].isalpha() and command.startswith("/"):
            raise BadInput(
                f"There is no command `{word}`, so nothing was sent. {suggestion(word, _COMMANDS)}"
            )
        case _:
            going.apply(number, Steer(line))


def _follow(store: Store, since: int, stop: threading.Event, *, until_at_rest: bool) -> Iterator[Event]:
    """Each event once, in order, whatever happens to the connection."""
    connected, stopping = True, False
    while True:
        kb = store.read()
        yield from kb.events(since)
        since, state = max(since, kb.state.seq), kb.state
        if stopping or (until_at_rest and state.status != Status.RUNNING and not state.wake_at):
            return
        stopping = stop.wait(3 if store.branch.is_remote else 0.3)
        store.patience = 0
        try:
            store.refresh()
            connected = True
        except TryAgain:
            if connected:
                complain("The connection is lost. Trying again; no event will be missed.")
            connected = False


def _line(event: Event) -> str:
    """Further lines are indented, so that no text can pass for an event."""
    text = event.text.replace("\n", "\n" + " " * 16)
    return clean(f"{event.seq:4d}  {event.at.astimezone():%H:%M:%S}  {shorten(event.actor, 40)}: {text}")
