"""Measuring on several runners at once, for `parallel`. docs/parallel.md explains it."""
