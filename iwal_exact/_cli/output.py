"""What commands print and write. Results go to stdout, and everything else to stderr."""

import json
import os
import re
import sys
from argparse import Namespace
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from hypothesis_classes._support import Fields, FilePath, require

from .._audit.output import json_ready

# Controls, surrogates, line separators, and the marks that reverse the direction of text.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
_PLOT_FORMATS = (".png", ".pdf", ".svg")


def printable(line: str) -> str:
    """One line in which a file's text cannot act on the terminal."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], line)


def print_text(*parts: str) -> None:
    """Print a result. Each part has one or more lines."""
    for line in "\n".join(parts).split("\n"):
        print(printable(line))


def print_report(args: Namespace, report: Fields, *parts: str) -> None:
    """Print a result in words, or with ``--json`` as strict JSON, with null for NaN and ±∞."""
    if args.json:
        print(json.dumps(json_ready(report), indent=2, allow_nan=False))
    else:
        print_text(*parts)


def print_data(text: str) -> None:
    """Print text for another program: unchanged and in UTF-8, unless it goes to a terminal."""
    if sys.stdout.isatty():
        return print_text(text.replace("\r\n", "\n").removesuffix("\n"))
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    return print(text, end="")


def tell_user(line: str, *details: str) -> None:
    """Print one line on stderr, and any details below it."""
    print("\n  ".join(map(printable, [f"iwal-exact: {line}", *details])), file=sys.stderr)


def note(*lines: str) -> None:
    """Report what was assumed or left out."""
    for line in lines:
        tell_user(f"note: {line}")


def show_progress() -> bool:
    """Whether somebody is there to watch a progress bar."""
    return sys.stderr.isatty()


def check_output(path: FilePath, option: str, *sources: Any) -> None:
    """Refuse, before any work, a path that cannot be written or is one of the input `sources`."""
    target = Path(path)
    try:
        if target.exists():
            if any(each and os.path.exists(each) and target.samefile(each) for each in sources):
                raise ValueError(f"{option} {path} would overwrite the input file")
            if not target.is_fifo():
                target.open("ab").close()
        else:
            TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise ValueError(f"{option} {path} cannot be written: {error.strerror}") from None


def check_outputs(args: Namespace, *sources: Any) -> None:
    """Refuse, before any work, an ``--output`` or a ``--plot`` that could not be saved."""
    plot = args.plot
    if plot is not None:
        if Path(plot).suffix.lower() not in _PLOT_FORMATS:
            raise ValueError(f"--plot {plot} must end in one of {', '.join(_PLOT_FORMATS)}")
        if args.output == plot:
            raise ValueError("--output and --plot name the same file")
        check_output(plot, "--plot", *sources)
        require("matplotlib", "plot")
    if args.output is not None:
        check_output(args.output, "--output", *sources)
