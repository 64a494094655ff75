"""The agent's tools, the same for every engine, over MCP and on the command line."""
