"""The one meaning of a path pattern in `editable`, `hidden` and `outputs`."""

from collections.abc import Callable, Sequence

from wcmatch import glob


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Match paths from the repository's root. A pattern that names a folder covers all that is in it."""
    folders = [f"{pattern.rstrip('/')}/**" for pattern in patterns]
    return glob.compile([*patterns, *folders], flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX).match
