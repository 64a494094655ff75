"""A project's variables and secrets: on GitHub, or encrypted on this machine."""

from limina.core.resources.github import GitHubResources
from limina.core.resources.local import LocalResources, state_directory
from limina.core.resources.rules import VALUE_LIMIT, Kind, Resource, Resources, check_name
from limina.core.resources.workflow import add_to_workflow, remove_from_workflow, variables_from

__all__ = [
    "VALUE_LIMIT",
    "GitHubResources",
    "Kind",
    "LocalResources",
    "Resource",
    "Resources",
    "add_to_workflow",
    "check_name",
    "remove_from_workflow",
    "state_directory",
    "variables_from",
]
