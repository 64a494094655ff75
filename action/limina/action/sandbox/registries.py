"""The public package registries, which every mission with a network may reach."""

REGISTRIES: tuple[str, ...] = ()
