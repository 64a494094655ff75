"""Missions on git branches: the store, the operations on it, GitHub and the views."""
