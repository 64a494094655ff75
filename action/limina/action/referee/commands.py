"""Running one of the mission's commands, and saying what went wrong with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from limina.action.referee.metrics.terminal import shown_lines
from limina.action.referee.observer import Observer, Stopped
from limina.action.sandbox.protocol import Access, Job, Outcome, Room, Sandbox
from limina.core.redaction import Redactor
from limina.kb.errors import LiminaError

CUT = "[earlier output is cut] "
LOG_CHARACTERS = 8000
QUOTED_CHARACTERS = 1500


class Failed(LiminaError):
    """A command gave no usable result. The message is redacted, and quotes no private output."""


@dataclass(frozen=True)
class Step:
    """`setting` is the mission's name for the command. A `private` one's output is never shown."""

    setting: str
    script: str
    timeout: float
    seed: int | None = None
    sees_hidden: bool = False
    private: bool = False


@dataclass
class Commands:
    """The commands of one call to the referee. `outcomes` keeps the latest for each log's name."""

    sandbox: Sandbox
    access: Access
    redactor: Redactor
    observer: Observer
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    def check_stop(self) -> None:
        reason = self.observer.stop_reason()
        if reason or self.observer.cancel.is_set():
            raise Stopped(reason or "it was cancelled")

    def attempt(
        self,
        step: Step,
        room: Room,
        *,
        keep_writes: bool = False,
        collect: Sequence[str] = (),
        collect_to: Path | None = None,
    ) -> Outcome:
        seed = {} if step.seed is None else {"LIMINA_SEED": str(step.seed)}
        hosts = None if step.sees_hidden else self.access.hosts
        access = replace(self.access, env={**self.access.env, **seed}, hosts=hosts)
        cancel = self.observer.cancel
        outcome = self.sandbox.run(
            Job(step.script, room, access, step.timeout, not keep_writes, collect, collect_to, cancel)
        )
        if outcome.cancelled:
            raise Stopped(self.observer.stop_reason() or "it was cancelled")
        if outcome.blocked_hosts and not step.private:
            self.observer.blocked([self.redactor.text(host) for host in outcome.blocked_hosts])
        return outcome

    def require_success(self, step: Step, outcome: Outcome, log: str) -> Outcome:
        if not step.private:
            self.outcomes[f"{log}-{step.setting}.log"] = outcome
        if outcome.exit_code or outcome.timed_out:
            raise Failed(self.redactor.text(self._failure(step, outcome)))
        return outcome

    def run(self, step: Step, room: Room, log: str, *, keep_writes: bool = False) -> Outcome:
        return self.require_success(step, self.attempt(step, room, keep_writes=keep_writes), log)

    def logs(self) -> dict[str, str]:
        tails = {name: self._tail(outcome, LOG_CHARACTERS) for name, outcome in self.outcomes.items()}
        return {name: f"{tail}\n" for name, tail in tails.items() if tail}

    def _failure(self, step: Step, outcome: Outcome) -> str:
        first_line, more, _ = step.script.partition("\n")
        sentences = [
            f"The `{step.setting}` command `{first_line[:200]}{' …' * bool(more)}` {ending(step, outcome)}."
        ]
        if outcome.timed_out and step.setting != "setup":
            sentences.append("If it needs longer, raise `timeout`.")
        elif outcome.exit_code in (126, 127):
            sentences.append(
                "That status means a program is missing or not executable; `setup` can install it."
            )
        elif step.setting in ("run", "measure") and outcome.exit_code < 126:
            allow = f"`|| [ $? -eq {outcome.exit_code} ]`"
            sentences.append(
                f"If that status is expected, the mission can allow it by ending the command with {allow}."
            )
        if step.sees_hidden:
            sentences.append("It sees hidden files, so it has no network.")
        if step.private:
            return " ".join([*sentences, "Its output is withheld."])
        if outcome.blocked_hosts and not step.sees_hidden:
            hosts = ", ".join(f'"{host}"' for host in outcome.blocked_hosts[:5])
            sentences.append(
                f"It was refused a connection; to allow that, add {hosts} to the mission's `network`."
            )
        tail = self._tail(outcome, QUOTED_CHARACTERS)
        return " ".join([*sentences, f"Its output ended:\n{tail}" if tail else "It printed nothing."])

    def _tail(self, outcome: Outcome, limit: int) -> str:
        """Both streams get a share. They are redacted before the cut, which could split a secret."""
        streams = [text[-8 * LOG_CHARACTERS :] for text in (outcome.stdout, outcome.stderr) if text.strip()]
        shown = (
            "\n".join(line for line, overdrawn in shown_lines(text) if not overdrawn) for text in streams
        )
        share = limit // max(len(streams), 1)
        ends = (CUT * (len(text) > share) + text[-share:] for text in map(self.redactor.text, shown))
        return "\n".join(ends).strip("\n")


def ending(step: Step, outcome: Outcome) -> str:
    if outcome.timed_out:
        return f"timed out after {step.timeout:g} s"
    return f"failed with exit status {outcome.exit_code}"
