"""A run: the supervisor, the engines, the agent's tools, the sandbox and the referee."""
