"""The real bare repository behind a fake one."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.fake_github.refusal import Refusal

ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Bare:
    def __init__(self, directory):
        self.directory = directory

    def __call__(self, *arguments, by="GitHub", stdin=b""):
        """Run git here and return what it prints."""
        done = self._run(*arguments, by=by, stdin=stdin)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def _run(self, *arguments, by="GitHub", stdin=b""):
        identity = ["-c", f"user.name={by}", "-c", f"user.email={by}@users.noreply.invalid"]
        command = ["git", f"--git-dir={self.directory}", *identity, *arguments]
        return subprocess.run(command, input=stdin, env=ENVIRONMENT, capture_output=True)

    def start(self, files, source, by):
        self.directory.mkdir(parents=True)
        self("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        if source:
            self("fetch", "--quiet", str(source), "HEAD:refs/heads/main")
        else:
            self("update-ref", "refs/heads/main", self.commit(files, None, "Start", by))

    def refs(self):
        """From the files, since nearly every request asks, and git would be most of its time."""
        packed = self.directory / "packed-refs"
        lines = packed.read_text().splitlines() if packed.exists() else []
        refs = {line[41:]: line[:40] for line in lines if line[0] not in "#^"}
        for folder, _, names in os.walk(self.directory / "refs"):
            for path in (Path(folder, name) for name in names if not name.endswith(".lock")):
                with suppress(FileNotFoundError):
                    refs[str(path.relative_to(self.directory))] = path.read_text().strip()
        return dict(sorted(refs.items()))

    def resolve(self, revision):
        with suppress(OSError):
            return (self.directory / "refs/heads" / revision.removeprefix("refs/heads/")).read_text().strip()
        return self._run("rev-parse", "--verify", "--quiet", revision).stdout.decode().strip() or None

    def read(self, revision, path):
        done = self._run("cat-file", "blob", f"{revision}:{path}")
        return None if done.returncode else done.stdout

    def paths(self, revision, *folders):
        return self("ls-tree", "-r", "-z", "--name-only", revision, *folders).split("\0")[:-1]

    def commit(self, files, parent, message, by):
        """Return a commit that writes `files` (None deletes one) over `parent`. No ref moves."""

        def data(content):
            content = content if isinstance(content, bytes) else content.encode()
            return b"data %d\n%s\n" % (len(content), content)

        header = f"commit refs/scratch\nmark :1\ncommitter {by} <{by}@users.noreply.invalid> now\n"
        stream = bytearray(header.encode())
        stream += data(message) + (f"from {parent}\n".encode() if parent else b"")
        for path, content in files.items():
            stream += (
                f"D {path}\n".encode()
                if content is None
                else f"M 644 inline {path}\n".encode() + data(content)
            )
        stream += b"\nget-mark :1\nreset refs/scratch\n"
        return self("fast-import", "--quiet", "--date-format=now", stdin=stream)

    def commits_between(self, base, head):
        return self("rev-list", "--reverse", f"{base}..{head}").split()

    def related(self, one, other):
        return self._run("merge-base", one, other).returncode == 0

    def merged_tree(self, base, head):
        """None if they conflict."""
        done = self._run("merge-tree", "--write-tree", base, head)
        return None if done.returncode else done.stdout.decode().strip()

    def merge(self, base, head, method, message, by):
        """Return the new tip of the base branch."""
        if method == "rebase":
            for commit in self("rev-list", "--reverse", "--no-merges", f"{base}..{head}").split():
                base = self._replay(commit, base)
            return base
        parents = {"merge": ["-p", base, "-p", head], "squash": ["-p", base]}[method]
        return self("commit-tree", self._tree_or_refusal(base, head), *parents, "-m", message, by=by)

    def _replay(self, commit, onto):
        # A stand-in for `onto` whose parent is the commit's own makes that parent the merge base.
        stand_in = self("commit-tree", f"{onto}^{{tree}}", "-p", f"{commit}^", "-m", "Stand-in")
        author, _, message = self("log", "-1", "--format=%an%n%B", commit).partition("\n")
        tree = self._tree_or_refusal(stand_in, commit)
        # GitHub always writes new commits, even where it could fast-forward.
        return self("-c", "committer.name=GitHub", "commit-tree", tree, "-p", onto, "-m", message, by=author)

    def _tree_or_refusal(self, base, head):
        if tree := self.merged_tree(base, head):
            return tree
        raise Refusal(405, "Pull Request is not mergeable")
