"""The repository variable that tells the workflow until when the App hears comments in its place.

It runs out, because an App that is removed or down cannot take it back. It is extended only after a sweep,
so it also tells the next sweep how far back to look.
"""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from limina.app.github_app.installations import Installations, NotInstalled, Purpose
from limina.core.github.errors import Forbidden, Rejected
from limina.core.github.issues import timestamp

log = logging.getLogger(__name__)
VARIABLE = "LIMINA_APP_UNTIL"
COVER = timedelta(hours=2)
EXTENDED_AFTER = timedelta(minutes=45)


class Cover:
    """`since` is when the last sweep that extended it began."""

    def __init__(self, installations: Installations, name: str) -> None:
        self._installations, self._name = installations, name
        self.since: datetime | None = None
        absent = (Forbidden, NotInstalled, KeyError, ValueError, OverflowError)
        with suppress(*absent), installations.client(name, Purpose.COVER) as repository:
            self.since = datetime.fromisoformat(repository.variables()[VARIABLE]).astimezone(UTC) - COVER

    def let_go(self, swept: datetime) -> bool:
        """Whether it is over: a sweep has read all that the workflow left to the App."""
        if self.since is None:
            return True
        if swept < self.since + COVER:
            return False
        with self._installations.client(self._name, Purpose.COVER) as repository:
            repository.delete_variable(VARIABLE)  # or every start would read all that was said since
        return True

    def extend(self, swept: datetime) -> None:
        if self.since and abs(swept - self.since) < EXTENDED_AFTER:
            return
        try:
            with self._installations.client(self._name, Purpose.COVER) as repository:
                repository.set_variable(VARIABLE, str(timestamp(swept + COVER)))
        except (Forbidden, Rejected, NotInstalled) as error:
            log.warning(
                "Comments in %s cost Actions minutes until the App may write variables. %s", self._name, error
            )
