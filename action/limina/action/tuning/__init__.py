"""Knobs: `knob_files` reads and writes their values, and `search` looks for better ones with Optuna."""
