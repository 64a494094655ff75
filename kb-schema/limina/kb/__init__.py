"""The knowledge base: its notes, its evidence rules and its validator. No git, no network."""
