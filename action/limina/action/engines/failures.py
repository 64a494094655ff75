"""Why an engine failed, and what to do about it."""

import re
from dataclasses import dataclass

from limina.action.engines.protocol import EngineFailure, FailureKind

BUDGET_MARKER = "limina-budget"
MAX_DETAIL_CHARS = 1000

_NO_CREDIT = re.compile(
    r"credit balance|insufficient_quota|exceeded your current quota|spend(ing)? limit", re.I
)
_OVERFLOW = re.compile(r"context_length_exceeded|exceeds the context window|prompt is too long", re.I)
_KIND_OF_STATUS = {
    401: FailureKind.CREDENTIAL,
    402: FailureKind.NO_CREDIT,
    403: FailureKind.CREDENTIAL,
    408: FailureKind.TRANSIENT,
    409: FailureKind.TRANSIENT,
    413: FailureKind.OVERFLOW,
    429: FailureKind.TRANSIENT,
}
_CAUSE_AND_FIX = {
    FailureKind.TRANSIENT: "{provider} is busy or cannot be reached. Try again later.",
    FailureKind.CREDENTIAL: "{provider} refused the credential. Renew {credentials}, then resume.",
    FailureKind.NO_CREDIT: "The {provider} account has no credit left. Add credit, then resume.",
    FailureKind.OVERFLOW: "The conversation no longer fits the model's context. Start a fresh one.",
    FailureKind.BUDGET: "The mission's budget is spent. Raise it to go on.",
    FailureKind.OTHER: "{engine}'s turn failed. Check the mission's `model`, and run `limina doctor`.",
}


def kind_of(status: int | None, detail: str, engines_view: FailureKind | None) -> FailureKind:
    """The provider's words come first, since no credit may be a 429 and an overflow a 400."""
    if BUDGET_MARKER in detail:
        return FailureKind.BUDGET
    if _NO_CREDIT.search(detail):
        return FailureKind.NO_CREDIT
    if _OVERFLOW.search(detail):
        return FailureKind.OVERFLOW
    if engines_view in (FailureKind.NO_CREDIT, FailureKind.OVERFLOW):
        return engines_view
    if status and status >= 500:
        return FailureKind.TRANSIENT
    if status and status >= 400:
        return _KIND_OF_STATUS.get(status, FailureKind.OTHER)
    return engines_view or FailureKind.OTHER


@dataclass(frozen=True)
class Vendor:
    """The names that an engine's failures use."""

    engine: str
    provider: str
    credentials: str

    def turn_failed(self, status: int | None, detail: str, engines_view: FailureKind | None) -> EngineFailure:
        kind = kind_of(status, detail, engines_view)
        return self._failure(kind, _CAUSE_AND_FIX[kind], detail)

    def died(self, detail: str) -> EngineFailure:
        sentence = "{engine} stopped unexpectedly. If this repeats, check the machine's memory."
        return self._failure(FailureKind.TRANSIENT, sentence, detail)

    def hung(self) -> EngineFailure:
        return self._failure(FailureKind.TRANSIENT, "{engine} stopped answering. Try again.", "")

    def did_not_start(self, detail: str) -> EngineFailure:
        return self._failure(FailureKind.OTHER, "{engine} did not start. Run `limina doctor`.", detail)

    def _failure(self, kind: FailureKind, sentence: str, detail: str) -> EngineFailure:
        message = sentence.format_map(vars(self))
        detail = " ".join(detail.split())[:MAX_DETAIL_CHARS]
        return EngineFailure(kind, f"{message} It reported: {detail}" if detail else message)
