"""Seeing what the other runners have written."""

import time

from limina.core.board import Board, board_of
from limina.core.store.store import Store
from limina.kb.reader import Kb

# GitHub advises at most 15 fetches a second from one repository, so a larger crew looks less often.
SECONDS_BETWEEN_FETCHES, LANES_AT_FULL_SPEED = 1, 6


class Lookout:
    def __init__(self, store: Store) -> None:
        self._store, self._fetched = store, 0.0
        self._seen: tuple[Kb, Board] | None = None

    @property
    def board(self) -> Board:
        """As last fetched. Readers share it, and it is the same object until the branch moves."""
        kb, seen = self._store.read(), self._seen
        if seen is None or seen[0] is not kb:
            seen = self._seen = kb, board_of(kb)
        return seen[1]

    def look(self, slower: float = 1) -> None:
        """Fetch, if it is time to."""
        crowd = max((len(self._store.read().state.crew) + 1) / LANES_AT_FULL_SPEED, 1)
        if time.monotonic() - self._fetched >= SECONDS_BETWEEN_FETCHES * crowd * slower:
            self._fetched = time.monotonic()
            self._store.refresh()
