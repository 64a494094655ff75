"""The `limina` command."""
