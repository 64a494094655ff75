"""A tree as the agent gets it, arranged for looking at one folder at a time."""

from collections.abc import Mapping

from limina.action.workspace.rules import LINK, SUBMODULE
from limina.core.code import Entry


class Listing:
    """`folders` gives the paths directly in each folder, and the root is ""."""

    def __init__(self, tree: str, visible: Mapping[str, Entry]) -> None:
        self.files: dict[str, Entry] = {}
        self.submodules: dict[str, Entry] = {}
        self.attributes: dict[str, Entry] = {}
        self.ignores: dict[str, Entry] = {}
        self.folders: dict[str, set[str]] = {"": set()}
        self.move_to(tree, visible)

    def move_to(self, tree: str, changed: Mapping[str, Entry | None]) -> None:
        self.tree = tree
        for path in [path for path in changed if path in self.files or path in self.submodules]:
            self._remove(path)
        for path, entry in changed.items():
            if entry:
                self._add(path, entry)

    def _add(self, path: str, entry: Entry) -> None:
        (self.submodules if entry.mode == SUBMODULE else self.files)[path] = entry
        folder, _, name = path.rpartition("/")
        # Git does not obey such a file if it is a link.
        if name in (".gitattributes", ".gitignore") and entry.mode not in (LINK, SUBMODULE):
            (self.ignores if name == ".gitignore" else self.attributes)[path] = entry
        while folder not in self.folders:
            self.folders[folder] = {path}
            path, folder = folder, folder.rpartition("/")[0]
        self.folders[folder].add(path)

    def _remove(self, path: str) -> None:
        for entries in (self.files, self.submodules, self.attributes, self.ignores):
            entries.pop(path, None)
        while self.folders[folder := path.rpartition("/")[0]] == {path} and folder:
            del self.folders[path := folder]
        self.folders[folder].remove(path)
