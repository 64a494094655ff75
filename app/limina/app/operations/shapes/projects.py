"""The answers about projects, their people and their resources."""

from pydantic import BaseModel, Field

from limina.core.github.models import Role
from limina.core.resources import Kind


class Me(BaseModel):
    login: str


class ProjectName(BaseModel):
    project: str = Field(description="OWNER/NAME")


class Project(ProjectName):
    url: str | None
    role: Role = Field(description="The caller's.")
    missions: int


class Member(BaseModel):
    login: str
    role: Role


class Resource(BaseModel):
    name: str
    kind: Kind
    value: str | None = Field(default=None, description="Null for a secret.")


class Named(BaseModel):
    name: str
