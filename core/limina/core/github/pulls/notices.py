"""What the mission's issue is told when publishing needs a person. Each is ready Markdown."""

from limina.core.views.inert import inline


def open_it_yourself(link: str, cause: Exception) -> str:
    return (
        f"The findings are ready, but this job may not open a pull request. [Open it yourself]({link}), "
        f"and Limina fills it in and keeps it up to date.\n\n{inline(str(cause))}"
    )


def no_checks(cause: Exception) -> str:
    return f"The findings are published without their checks. {inline(str(cause))}"


def conflict(what: str, default: str) -> str:
    return (
        f"{what} conflicts with {inline(default)}, which has moved. Comment `/limina rebase` to rebuild "
        "the champion on it: a win that no longer applies goes back to the agent."
    )


def workflows_refused(branch: str, default: str) -> str:
    return (
        f"GitHub refused to update `{branch}` because of workflow files, though Limina changes none. That "
        f"happens while the workflows on {inline(default)} are changing. The next finding tries again."
    )


def foreign_commits(branch: str, link: str) -> str:
    return (
        f"`{branch}` has commits that Limina did not push, so it is left alone and new findings wait. "
        f"[Open a pull request from it]({link}), then merge or close that."
    )


def not_an_editors(link: str) -> str:
    return (
        "Limina closed this pull request. It puts a mission's findings only into one that it opened, or that "
        f"someone with write access [opens]({link}), because the author can rewrite the claim."
    )


def retargeted(number: int, base: str, default: str) -> str:
    return (
        f"#{number} now goes to {inline(base)}, so it is no longer this mission's pull request: merging or "
        "closing it accepts and rejects nothing. The next finding changes its branch and opens a new one. "
        f"To undo this, change its base back to {inline(default)}."
    )


def merged_elsewhere(number: int, base: str, default: str) -> str:
    return (
        f"#{number} was merged into {inline(base)}. Its wins stay open until they reach {inline(default)}; "
        "then comment `/limina rebase`."
    )
