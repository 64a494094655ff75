"""Why an engine failed, and what to do about it."""

import re
from dataclasses import dataclass

from limina.action.engines.protocol import EngineFailure, FailureKind

BUDGET_MARKER = "limina-budget"
MAX_DETAIL_CHARS = 1000

_KIND_OF_WORDS = {
    BUDGET_MARKER: FailureKind.BUDGET,
    r"credit balance|insufficient_quota|exceeded your current quota|spend(ing)? limit|API usage limits": (
        FailureKind.NO_CREDIT
    ),
    # OpenAI calls a request that is over the account's tokens for a whole minute a rate limit.
    r"context_length_exceeded|exceeds the context window|context window limit|prompt is too long"
    r"|request too large": FailureKind.OVERFLOW,
    r"invalid_encrypted_content|invalid .signature. in .thinking|invalid image|image in the conversation": (
        FailureKind.SPOILED
    ),
    r"usage policy|reason: content_filter": FailureKind.DECLINED,
    r"disabled organization": FailureKind.CREDENTIAL,
}
# Our proxy's address would only mislead.
_PROXY_ADDRESS = re.compile(
    r", url: http://127\.0\.0\.1\S*| If it persists, check your inference gateway \S+"
)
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
    FailureKind.NO_CREDIT: "The {provider} account is out of credit or at a usage limit. "
    "Add credit, raise the limit or wait for it to reset, then resume.",
    FailureKind.OVERFLOW: "The conversation no longer fits the model's context. Start a fresh one.",
    FailureKind.SPOILED: "{provider} cannot read a part of the conversation. Start a fresh one.",
    FailureKind.DECLINED: "{provider} declined the request under its usage policy. "
    "Check the mission and the latest guidance against that policy.",
    FailureKind.BUDGET: "The mission's budget is spent. Raise it to go on.",
    FailureKind.OTHER: "{engine}'s turn failed. Check the mission's `model`, and run `limina doctor`.",
}


def kind_of(status: int | None, detail: str, engines_view: FailureKind | None) -> FailureKind:
    """The provider's words come first, since no credit may be a 429 and an overflow a 400."""
    for words, kind in _KIND_OF_WORDS.items():
        if re.search(words, detail, re.IGNORECASE):
            return kind
    if engines_view in (FailureKind.NO_CREDIT, FailureKind.OVERFLOW, FailureKind.DECLINED):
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
        detail = " ".join(_PROXY_ADDRESS.sub("", detail).split())[:MAX_DETAIL_CHARS]
        return EngineFailure(kind, f"{message} It reported: {detail}" if detail else message)
