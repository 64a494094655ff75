"""Everything that people and agents can ask for. REST, MCP and the dashboard all come from this list."""

from limina.app.operations import library, missions, projects, records

OPERATIONS = [*projects.api, *missions.api, *records.api, *library.api]
