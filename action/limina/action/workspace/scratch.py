"""A throwaway repository that can read ours. What we have not screened yet goes no further than this."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from limina.core.code import Code, Entry, index_records
from limina.core.git import Git, GitError, joined, require_recent_git, separated

# No configuration of the machine's applies, so no attribute can name a filter that would run.
_SETTINGS = {
    "core.excludesFile": os.devnull,
    "core.attributesFile": os.devnull,
    "core.protectHFS": "true",
    "core.protectNTFS": "true",
    "core.looseCompression": "1",
    "checkout.workers": "0",  # One for each core, where there are over a hundred files.
}
_UNCONFIGURED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": " ".join(f"'{name}={value}'" for name, value in _SETTINGS.items()),
}
_CONFIG = "[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectFormat = {}\n"


def hash_name(object_id: str) -> str:
    return "sha1" if len(object_id) == 40 else "sha256"


class Scratch(Git):
    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        return super().environment({**_UNCONFIGURED, **(extra or {})})

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.directory))

    def new_index(self, entries: Mapping[str, Entry]) -> dict[str, str]:
        """The environment of an index with `entries`, less the paths that git refuses."""
        env = {"GIT_INDEX_FILE": str(self.new_folder() / "index")}
        if entries:
            self.run("update-index", "-z", "--index-info", stdin=index_records(entries), env=env)
        return env

    def tree(self, entries: Mapping[str, Entry]) -> str:
        return self.text("write-tree", env=self.new_index(entries))

    def check_out(self, entries: Mapping[str, Entry], folder: Path) -> Path:
        """Write files as a clone would, by the `.gitattributes` among them. Return their index."""
        env = self.new_index(entries) | {"GIT_WORK_TREE": str(folder)}
        try:
            self.run("checkout-index", "--all", "--index", env=env, cwd=folder)
        except GitError as error:
            if not (
                missing := re.search(
                    r"(?:unable to read sha1 file of|cannot read object \w+) (.+)", str(error)
                )
            ):
                raise
            raise GitError(
                f"This clone lacks {missing[1]}. Use one that was made without `--filter`."
            ) from error
        return Path(env["GIT_INDEX_FILE"])

    def check_in(self, folder: Path, paths: Iterable[str], known: Mapping[str, Entry]) -> dict[str, Entry]:
        """Store our copies of files as `git add` would on top of `known`. Refused names are left out."""
        env = self.new_index(known) | {"GIT_WORK_TREE": str(folder)}
        self.run(
            "update-index", "--add", "--replace", "-z", "--stdin", stdin=joined(paths), env=env, cwd=folder
        )
        return Code(self).staged(env)

    def ignored(self, folder: Path, paths: Iterable[str]) -> set[str]:
        """Those of `paths` that the `.gitignore` files in `folder` ignore."""
        done = subprocess.run(
            self.command("check-ignore", "--no-index", "-z", "--stdin"),
            input=joined(f"./{path}" for path in paths),  # A leading colon would be a pathspec's magic.
            env=self.environment({"GIT_WORK_TREE": str(folder)}),
            cwd=folder,
            capture_output=True,
            check=False,
        )
        if done.returncode not in (0, 1):
            raise GitError(f"git check-ignore failed: {done.stderr.decode(errors='replace').strip()}")
        return {path.removeprefix("./") for path in separated(done.stdout)}

    def sizes(self, objects: Sequence[str]) -> dict[str, int]:
        sizes = self.run("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(objects).encode())
        return dict(zip(objects, map(int, sizes.split()), strict=True))

    def contents(self, objects: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        output = self.run("cat-file", "--batch=%(objectsize)", stdin="\n".join(objects).encode())
        position = 0
        for name in objects:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start])
            yield name, output[start:end]
            position = end + 1


@contextmanager
def scratch_over(*stores: Path, like: str) -> Iterator[Scratch]:
    """Borrow the `objects` folders `stores`, whose ids are of the same kind as `like`."""
    require_recent_git()  # An older one ignores GIT_CONFIG_GLOBAL.
    with tempfile.TemporaryDirectory(prefix="limina-scratch-") as folder:
        scratch = Scratch(Path(folder))
        # All that gitrepository-layout(5) asks for. `git init` would take longer than most uses.
        for name in ("refs", "objects/info", "objects/pack"):
            (scratch.directory / name).mkdir(parents=True)
        (scratch.directory / "HEAD").write_text("ref: refs/heads/main\n")
        (scratch.directory / "config").write_text(_CONFIG.format(hash_name(like)))
        borrowed = "".join(f"{store.absolute()}\n" for store in stores)
        (scratch.directory / "objects/info/alternates").write_bytes(os.fsencode(borrowed))
        yield scratch
