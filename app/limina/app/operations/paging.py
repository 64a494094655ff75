"""Cursors name the last item seen, so that what is added or removed meanwhile shifts no page."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field

T = TypeVar("T")

Cursor = Annotated[
    str, Field(pattern=r"^([0-9a-f]{2})*$", max_length=1000, description="The last page's `next_cursor`.")
]
Limit = Annotated[int, Field(ge=1, le=200, description="The most items on a page.")]
LIMIT = 50


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = Field(description="Null on the last page.")


def position(*parts: str | int) -> str:
    """Positions sort as their parts do."""
    return " ".join(f"{part:012}" if isinstance(part, int) else part for part in parts).encode().hex()


def page(
    ordered: Iterable[T],
    at: Callable[[T], str],
    cursor: str,
    limit: int,
    show: Callable[[T], Any] = lambda item: item,
) -> dict[str, Any]:
    found = list(islice((item for item in ordered if at(item) > cursor), limit + 1))
    following = at(found[limit - 1]) if len(found) > limit else None
    return {"items": [show(item) for item in found[:limit]], "next_cursor": following}


def by_name(named: Iterable[dict[str, Any]], key: str, cursor: str, limit: int) -> dict[str, Any]:
    def at(item: dict[str, Any]) -> str:
        return position(item[key].lower(), item[key])

    return page(sorted(named, key=at), at, cursor, limit)


def in_order(items: Iterable[T], cursor: str, limit: int) -> dict[str, Any]:
    """For a ranking, or a list that grows only at its end."""
    return page(enumerate(items), lambda pair: position(pair[0]), cursor, limit, lambda pair: pair[1])
