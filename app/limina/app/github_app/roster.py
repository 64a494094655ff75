"""Which repositories a round of sweeps visits, so that its cost grows only with the missions.

Where the App sets no cover, the workflows hear everything themselves. So only a repository with a live
mission is visited in every round, and any other after a start, until one visit succeeds. Names are in
lower case.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from limina.core.github.models import RepositoryInfo

# An installation has 5,000 to 12,500 requests an hour, and 500 writes, 80 of them in a minute.
FOLLOWED_PER_OWNER, SET_UPS_PER_OWNER, FIRST_LOOKS = 100, 12, 400


def _owner(name: str) -> str:
    return name.partition("/")[0]


def latest_first(repositories: Iterable[RepositoryInfo]) -> list[str]:
    """Every step of a mission is a push, so those with a live one come early."""
    ordered = sorted(repositories, key=lambda each: -each.pushed_at.timestamp() if each.pushed_at else 0)
    return [each.full_name.lower() for each in ordered if not each.archived]


class Roster:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seen: set[str] = set()
        self._failed: dict[str, None] = {}  # in order of their last visit, which failed
        self._followed: dict[str, set[str]] = defaultdict(set)
        self._to_set_up: dict[str, dict[str, None]] = defaultdict(dict)  # each in order of waiting
        self._set_ups: Counter[str] = Counter()

    def next_round(self, installed: list[str]) -> list[str]:
        """`installed` is in order of urgency."""
        with self._lock:
            self._set_ups.clear()
            self._seen &= (present := set(installed))
            self._failed = {name: None for name in self._failed if name in present}
            followed = [name for names in self._followed.values() for name in names]
            waiting = [n for names in self._to_set_up.values() for n in list(names)[:SET_UPS_PER_OWNER]]
            # Last, or those that always fail would use up every round's first looks.
            unseen = [*(name for name in installed if name not in self._seen), *self._failed]
            return [*followed, *waiting, *unseen[:FIRST_LOOKS]]

    def look_again(self, *names: str) -> None:
        with self._lock:
            self._seen -= set(names)

    @contextmanager
    def visit(self, name: str) -> Iterator[None]:
        """If it fails, a later round comes back."""
        with self._lock:
            self._seen.add(name)
            self._to_set_up[_owner(name)].pop(name, None)
            self._failed.pop(name, None)
        try:
            yield
        except Exception:
            with self._lock:
                self._failed[name] = None
            raise

    def follows(self, name: str) -> bool:
        with self._lock:
            return name in self._followed[_owner(name)]

    def is_crowded_out(self, name: str) -> bool:
        with self._lock:
            return (
                name not in (followed := self._followed[_owner(name)]) and len(followed) >= FOLLOWED_PER_OWNER
            )

    def follow(self, name: str) -> bool:
        """False if its owner has too many. Then it gets no cover, and its workflows miss nothing."""
        with self._lock:
            if len(followed := self._followed[_owner(name)]) < FOLLOWED_PER_OWNER:
                followed.add(name)
            return name in followed

    def may_set_up(self, name: str) -> bool:
        with self._lock:
            self._set_ups[_owner(name)] += 1
            return self._set_ups[_owner(name)] <= SET_UPS_PER_OWNER

    def set_up_later(self, name: str) -> None:
        with self._lock:
            self._to_set_up[_owner(name)][name] = None

    def drop(self, name: str) -> None:
        """No round comes back to it."""
        with self._lock:
            self._followed[_owner(name)].discard(name)
            self._to_set_up[_owner(name)].pop(name, None)
