"""The ``iwal-exact`` command.

Each command is a module with a list of ``OPTIONS``, in which a text starts a new section, and a
function ``execute(args)``, which returns the exit status or None for success. The module's
docstring is the command's ``--help``, so it is written for users.
"""

import atexit
import gc
import os
import re
import sys
import warnings
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import Any, NoReturn

from hypothesis_classes import UnprovenError

from .._support.fingerprint import own_version
from .output import note, tell_user

COMMANDS = (
    "job.start",
    "job.ask",
    "job.tell",
    "job.status",
    "job.export",
    "job.update",
    "demo",
    "run",
    "audit",
)

_OVERVIEW = """\
start, ask, tell, status, export and update run a labelling job, from a table to a hypothesis.
Each command has its own --help. "python -m iwal_exact" is the same as "iwal-exact".

reading files:
  Every command takes a CSV file, plain or gzip, or an .xlsx workbook, with a header row. What
  the reader assumes or leaves out, it reports in a note. Where a file is ambiguous it stops,
  and names the line, the value and the option that settles it, quoted for a POSIX shell.

  It reads these without an option:
    encodings    UTF-8, UTF-16, UTF-32 with a byte-order mark, and Windows-1252 with a note.
                 Another code page, or a mixture, may pass for that: if the note appears and
                 words look wrong, pass --encoding
    separators   comma, semicolon, tab, | or space, or a first line "sep=;"; any line ends
    extra lines  titles above the header, empty rows, repeated headers, a row of bracketed
                 units, and up to ten last rows of totals, or of footnotes that are set apart
                 or start like "Source:"
    names        in an option, a column or label in any case, spacing or Unicode form
    numbers      1,234.5  1.234,5  1 234  1e3  (12)  12-  $12  12% (as 0.12)  inf
    dates        ISO 8601, 31/01/2024, 1/31/24 3:04 PM, 31 Jan 2024. Zones become UTC, and
                 two-digit years 1969 to 2068. A time with no date is a category
    missing      empty, ?, NA, N/A, NaN, NULL, \\N and spreadsheet errors, in labels and models'
                 answers too, unless a job has that label; among numbers or dates also None,
                 missing, - and .
    categories   words that differ only in case or a final full stop are one, unless they are
                 as short as Aa and aa
    ids          are not learned from: mostly distinct text, distinct whole numbers under a name
                 such as id or under none, and R's row names. Other whole numbers that rise with
                 the rows get a note
    workbooks    the visible worksheet whose header has the named columns. A number or date cell
                 keeps its value whatever the options, a merged cell holds for every row and
                 named column that it covers, and a formula gives its stored result or is missing

  It stops at these:
    - a word in a column that is mostly numbers or dates;
    - 1,234 when no cell of the file shows the decimal mark. 1.234 is then taken as written in
      a comma-separated file, and in a tab-separated column whose cells all have a point;
    - 01/02/2024 when no cell of the column shows the order;
    - a row with too few or too many cells, or a quote that is not closed;
    - a header that is one name short, unless the rows start with R's row names: quoted, like
      the header, or counting from 1 under a header that does not start with a name such as id;
    - a name that fits two columns or two labels;
    - labels such as 1.1 and 1.10, which could be one number or two codes;
    - a label such as None or -, which could also mean no label;
    - a label column that looks like ids, dates or measurements: mostly distinct values, over 30
      whole numbers, or over 10 other numbers. --categorical overrides this.

  A file may hold 200 MB of text, 20 million cells, 10,000 columns, and a million characters in
  a line or a cell. For more, load it yourself and use the library.

output:
  Results go to standard output, and notes, progress and errors to standard error. In a CSV
  file that a command writes, text that could run as a formula gets a leading apostrophe.

exit status:
  0         done
  1         a bad or ambiguous file, a changed table, options that conflict, a class that is
            too large, or a solve that ran out of time
  2         an unknown or malformed option
  3         audit --check found a fault, or left a row unproven
  130, 141  Ctrl-C; a closed pipe
"""
_FAILED = 1
_MISUSED = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        tell_user(f"error: {message} (see {self.prog} --help)")
        raise SystemExit(_MISUSED)


def _parser() -> ArgumentParser:
    style: Any = {"formatter_class": RawDescriptionHelpFormatter, "allow_abbrev": False}
    parser = _Parser(
        "iwal-exact",
        description="Importance-weighted active learning with exact minimisers.",
        epilog=_OVERVIEW,
        **style,
    )
    parser.add_argument("--version", action="version", version=f"iwal-exact {own_version()}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module: Any = import_module(f"{__name__}.{name}")
        text = module.__doc__ or ""
        command = section = commands.add_parser(
            name.removeprefix("job."), help=text.partition("\n")[0], description=text, **style
        )
        command.set_defaults(execute=module.execute)
        for option in module.OPTIONS:
            if isinstance(option, str):
                section = command.add_argument_group(option)  # type: ignore[assignment]
            else:
                section.add_argument(option.name, **option.arguments)
    return parser


def _explain(error: Exception) -> str:
    if isinstance(error, UnprovenError):
        return f"{error}; pass a longer --time-limit, fewer --bins or a smaller class"
    if isinstance(error, MemoryError):
        return "out of memory: use fewer rows, fewer --bins or a smaller class"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    # The library advises arguments, which are options here.
    return str(error).replace(" classes=", " --classes").replace(" same_ids=True", " --same-ids")


def _drop_unwritable_output() -> None:
    """Python flushes stdout on exit, and would complain again of a closed pipe or a full disk."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if argv is None:
        atexit.register(gc.freeze)  # the process is ours, and collecting at its exit is slow
        argv = sys.argv[1:]
    # In Python 3.11, argparse drops the value of --missing=--. Padding keeps it.
    words = [re.sub(r"\A--[\w-]+=--\Z", r"\g<0> ", word) for word in argv]
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            args = _parser().parse_args(words)
            status = args.execute(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        tell_user("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except (ValueError, OverflowError, OSError, ImportError, MemoryError, UnprovenError) as error:
        first, *details = _explain(error).split("\n  ")  # each bad answer has its own line
        tell_user(f"error: {first}", *details)
        return _FAILED
    finally:
        _drop_unwritable_output()
    return int(status or 0)
