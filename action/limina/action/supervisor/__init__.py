"""A run: take the lease, preflight, let the engine take turns, and decide when to go on."""
