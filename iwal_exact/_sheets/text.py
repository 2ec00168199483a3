"""From a file's bytes to its text, and from a cell's text to its plain form."""

import gzip
import sys
import zlib
from contextlib import nullcontext
from datetime import datetime, time
from io import BytesIO
from itertools import islice
from typing import Any
from unicodedata import normalize

import chardet

from hypothesis_classes._data import MANY_MARKS
from hypothesis_classes._support import FilePath

from .settings import MOST_BYTES, CsvError, CsvSettings, require_within

_BLOCK = 2**20
# chardet chooses among these only, since it misreads short files when given a free choice.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_INVISIBLE = {0x200B: None, 0xFEFF: None, 0xA0: " ", 0x2009: " ", 0x202F: " "}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x2212: ord("-")}


def without_midnight(value: Any) -> Any:
    """The day alone, for a moment at midnight. Any other value stays as it is."""
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def text_of(cell: str | float) -> str:
    """A cell as text. A workbook holds whole numbers as floats too."""
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def clean(cell: str | float) -> str:
    """A cell's text without padding or invisible characters, with its accents composed."""
    text = text_of(cell)
    if not text.isascii():
        # A zero-width space breaks up each long run of marks while it is sorted.
        text = MANY_MARKS.sub("\\g<0>\u200b", text.translate(_INVISIBLE))
        text = normalize("NFC", text).replace("\u200b", "")
    return text.strip()


def narrow(cell: str) -> str:
    """A cell with full-width characters and the typographic minus as ASCII."""
    return cell if cell.isascii() else cell.translate(_FULL_WIDTH)


def _read_within_limit(file: Any) -> bytes:
    # One read would reserve memory for the whole limit.
    blocks = iter(lambda: file.read(_BLOCK), b"")
    data = b"".join(islice(blocks, MOST_BYTES // _BLOCK + 1))
    require_within(len(data), MOST_BYTES, "bytes of text")
    return data


def read_bytes(path: FilePath) -> bytes:
    """The content of a plain or gzip file, or of standard input for "-"."""
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        data = _read_within_limit(file)
    try:
        return _read_within_limit(gzip.open(BytesIO(data))) if data[:2] == b"\x1f\x8b" else data
    except (OSError, EOFError, zlib.error) as error:
        raise CsvError(f"the gzip file is cut off or damaged: {error}") from None


def as_utf8(data: bytes, settings: CsvSettings) -> tuple[bytes, bool]:
    """A file's text in UTF-8, with no NUL; and whether its code page had to be guessed."""
    advice = f"name its encoding with {settings.option('encoding')}"
    name = (
        settings.encoding
        or chardet.detect(data, max_bytes=MOST_BYTES, include_encodings=_ENCODINGS)["encoding"]
    )
    if name is None:
        raise CsvError(
            "the file looks like an old or locked workbook, or other binary data: save it as "
            f".xlsx or as CSV, or if it is text, {advice}"
        )
    try:
        text = data.decode(name)
    except (LookupError, UnicodeError) as error:
        raise CsvError(f"cannot decode the file ({error}): {advice}") from None
    guessed = not settings.encoding and name == "Windows-1252" and not text.isascii()
    return text.replace("\0", "").removeprefix("\ufeff").removesuffix("\x1a").encode(), guessed
