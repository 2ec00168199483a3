"""Test the claims of Beygelzimer, Hsu, Langford and Zhang (2010) with exact minimisers.

For each claim it prints a table, the test in words, its verdicts, and its verdict on a control that
ought to fail. It draws the figures as PDF and SVG. Needs the plot and sklearn extras.
"""

import argparse
import importlib
import sys
from pathlib import Path

if not __package__:  # run as a file, not with -m
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from examples.claims.common import Options, markdown

CLAIMS = (
    "unbiased",
    "guarantees",
    "growth",
    "many_classes",
    "paper_setting",
    "noise_band",
    "one_point",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="the manual's sizes, not a preview")
    parser.add_argument(
        "--claim",
        type=int,
        choices=range(1, len(CLAIMS) + 1),
        action="append",
        help=", ".join(f"{number}: {name}" for number, name in enumerate(CLAIMS, 1)),
    )
    parser.add_argument("--workers", type=int, default=2, help="processes (default 2)")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("results/reproduction"),
        help="folder for the figures (default %(default)s)",
    )
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    options = Options(arguments.full, arguments.workers, arguments.output)
    for number in arguments.claim or range(1, len(CLAIMS) + 1):
        claim = importlib.import_module(f"examples.claims.{CLAIMS[number - 1]}")
        print(f"## {number}. {claim.__doc__}\n", flush=True)
        finding = claim.check(options)
        print(markdown(finding.table), *finding.tests, sep="\n\n", end="\n\n", flush=True)
    print(f"Figures are in {arguments.output}.")
    if not arguments.full:
        print("Claims about long streams can fail on a preview's short ones: use --full.")


if __name__ == "__main__":
    main()
