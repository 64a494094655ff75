"""Projects, their people, and their variables and secrets."""

from dataclasses import asdict
from typing import Annotated

from pydantic import Field

from limina.app.operations.define import Api, InProject, Visit
from limina.app.operations.paging import LIMIT, Cursor, Limit, Page, by_name
from limina.app.operations.shapes import projects as shapes
from limina.core.github.models import Role
from limina.core.queries import Json
from limina.core.resources import VALUE_LIMIT, check_name
from limina.core.resources.changing import Change

api = Api("Projects")
ResourceName = Annotated[str, Field(max_length=200, description="Such as HF_TOKEN.")]
Value = Annotated[str, Field(min_length=1, max_length=VALUE_LIMIT)]


@api("GET /me", shapes.Me)
def get_me(visit: Visit) -> Json:
    """Say whose token this is."""
    return {"login": visit.caller.login}


@api("GET /projects", Page[shapes.ProjectName], resource=True)
def list_projects(visit: Visit, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List your repositories that have Limina. Other operations take the two halves of a name."""
    return by_name(
        ({"project": name} for name in visit.directory.projects(visit.caller)), "project", cursor, limit
    )


@api("GET", shapes.Project)
def get_project(at: InProject) -> Json:
    """Show a project, and your role in it."""
    project = at.project
    missions = len(project.missions())
    return {"project": project.name, "url": project.url, "role": project.role, "missions": missions}


@api("GET /members", Page[shapes.Member], Role.EDITOR)
def list_members(at: InProject, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List the repository's collaborators with their roles, which are changed on GitHub."""
    members = ({"login": login, "role": role} for login, role in at.project.members().items())
    return by_name(members, "login", cursor, limit)


@api("GET /resources", Page[shapes.Resource], Role.EDITOR)
def list_resources(at: InProject, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List the variables, and the names of the secrets."""
    return by_name(map(asdict, at.project.resources()), "name", cursor, limit)


@api("PUT /variables/{resource}", shapes.Resource, Role.OWNER, keyed=False)
def set_variable(at: InProject, resource: ResourceName, value: Value) -> Json:
    """Set a variable, which every mission's commands get. It is shown in the clear: never give a secret."""
    name = check_name(resource)
    at.project.change_resource(Change(name, "variable", value))
    return {"name": name, "kind": "variable", "value": value}


@api("PUT /secrets/{resource}", shapes.Resource, Role.OWNER, keyed=False, secret=True)
def set_secret(at: InProject, resource: ResourceName, value: Value) -> Json:
    """Set a secret. It cannot be read back, and only missions that list it get it."""
    name = check_name(resource)
    at.project.change_resource(Change(name, "secret", value))
    return {"name": name, "kind": "secret"}


@api("DELETE /resources/{resource}", shapes.Named, Role.OWNER, keyed=False)
def remove_resource(at: InProject, resource: ResourceName) -> Json:
    """Remove a variable or a secret."""
    name = check_name(resource)
    at.project.change_resource(Change(name, None))
    return {"name": name}
