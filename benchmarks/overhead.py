"""What the harness costs: each figure is ours against a baseline, measured side by side in one run.

Each module of `overheads/` that has `KEYS` and `measure(quick)` is one comparison.
"""

import argparse
import importlib
import json
import pkgutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import overheads

from limina.cli.output import table


def parts():
    names = (module.name for module in pkgutil.iter_modules(overheads.__path__))
    modules = (importlib.import_module(f"overheads.{name}") for name in names)
    return [module for module in modules if hasattr(module, "KEYS")]


def row(figure):
    sides = (f"{value:,.4g} {figure.unit}" for value in (figure.ours, figure.baseline))
    target = f"at {'least' if figure.is_speedup else 'most'} {figure.target:g}"
    verdict = "met" if figure.is_met else "MISSED"
    return (figure.key, *sides, f"{figure.ratio:.2f}", target, verdict, figure.against)


def main():
    known = parts()
    keys = [key for part in known for key in part.KEYS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer repetitions, on the same inputs")
    parser.add_argument("--only", action="append", choices=keys, help="only the comparison with this key")
    options = parser.parse_args()
    figures, details = [], {}
    for part in (part for part in known if set(part.KEYS) & set(options.only or keys)):
        print(f"Measuring {', '.join(part.KEYS)}", file=sys.stderr)
        measured = part.measure(options.quick)
        figures += measured.figures
        details |= measured.details
        if measured.rows:
            print(table(measured.rows), end="\n\n", flush=True)
    if figures:
        print(table([("Key", "Ours", "Baseline", "Ratio", "Target", "", "Against"), *map(row, figures)]))
    print(json.dumps({figure.key: round(figure.ratio, 3) for figure in figures} | details))


if __name__ == "__main__":
    main()
