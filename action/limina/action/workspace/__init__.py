"""Where the agent edits code, and how its edits become a patch that the referee may measure."""

from limina.action.workspace.managed import ManagedWorkspace
from limina.action.workspace.own import OwnWorkspace
from limina.action.workspace.protocol import Changes, Workspace

__all__ = ["Changes", "ManagedWorkspace", "OwnWorkspace", "Workspace"]
