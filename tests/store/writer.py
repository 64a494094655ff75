"""One of many writers. It prints each id as soon as the store has acknowledged it."""

import sys
from pathlib import Path

from limina.core.git import Git, Remote
from limina.core.operations.research import Hypothesize
from limina.core.store.branch import Branch, RemoteBranch
from limina.core.store.command import Command
from limina.core.store.store import Store

if __name__ == "__main__":
    repository, cache, name, first, last = sys.argv[1:]
    branch = RemoteBranch(Path(cache), Remote(repository), 1) if cache else Branch(Git(Path(repository)), 1)
    store = Store(branch)
    for number in range(int(first), int(last)):
        title = f"{name}-{number}"
        result = store.execute(Command(Hypothesize(title, "It holds.", "It does not."), name, key=title))
        sys.stdout.write(f"{title} {result['id']}\n")
        sys.stdout.flush()
