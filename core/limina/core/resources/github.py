"""Resources as a repository's Actions secrets and variables."""

from typing import TYPE_CHECKING

from limina.core.resources.rules import Resource, check_kind, check_resource, find_resources, listing

if TYPE_CHECKING:
    from limina.core.github.client import GitHubRepository


class GitHubResources:
    """A run gets a resource only once the workflow has its line: see `add_to_workflow`."""

    def __init__(self, repository: "GitHubRepository") -> None:
        self._repository = repository

    def set_variable(self, name: str, value: str) -> None:
        name = check_resource(name, "variable", value)
        check_kind(name, "variable", self.list())
        self._repository.set_variable(name, value)

    def set_secret(self, name: str, value: str) -> None:
        name = check_resource(name, "secret", value)
        check_kind(name, "secret", self.list())
        self._repository.set_secret(name, value)

    def remove(self, name: str) -> None:
        for resource in find_resources(name, self.list()):
            if resource.kind == "secret":
                self._repository.delete_secret(resource.name)
            else:
                self._repository.delete_variable(resource.name)

    def list(self) -> list[Resource]:
        return listing(self._repository.variables().items(), self._repository.secret_names())
