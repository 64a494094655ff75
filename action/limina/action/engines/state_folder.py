"""The folder in which an engine keeps its state, and the one file of it that we carry between runs."""

import io
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from limina.action.engines.protocol import Conversation, Transcript, TranscriptRejected
from limina.action.workspace.folder import Folder

MAX_TRANSCRIPT_BYTES = 64 * 2**20


@dataclass(frozen=True)
class StateFolder:
    """It lies in the agent's HOME, so anything in it may have become a link, a pipe or a huge file."""

    outside: Path
    inside: Path

    @classmethod
    def create(cls, conversation: Conversation) -> "StateFolder":
        """A new folder each time, so that no settings which code left in HOME are loaded."""
        outside = Path(tempfile.mkdtemp(prefix=".engine-", dir=conversation.room.home))
        folder = cls(outside, conversation.sandbox.inside(conversation.room).home / outside.name)
        if conversation.resume:
            folder._restore(conversation.resume)
        return folder

    def transcript(self, id: str, path: str) -> Transcript | None:
        """None unless `path` is a regular file within the limit."""
        try:
            content = b"".join(Folder(self.outside).chunks(path, MAX_TRANSCRIPT_BYTES + 1))
        except OSError:
            return None
        if len(content) > MAX_TRANSCRIPT_BYTES:
            return None
        whole_lines = content[: content.rfind(b"\n") + 1]  # The engine may be writing the next one.
        return Transcript(id, path, whole_lines) if whole_lines else None

    def _restore(self, transcript: Transcript) -> None:
        named_for_id = re.fullmatch(r"(?:[\w-]+/)+[\w-]*([0-9a-f-]{36})\.jsonl", transcript.path)
        if not named_for_id or named_for_id[1] != transcript.id:
            raise TranscriptRejected(
                f"{transcript.path!r} is not where conversation {transcript.id!r} is kept."
            )
        Folder(self.outside).put(transcript.path, io.BytesIO(transcript.content), 0o600)
