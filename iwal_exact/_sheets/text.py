"""From a file's bytes to its text, and from a cell's text to its plain form."""

import contextlib
import gzip
import io
import logging
import os
import sys
import unicodedata
import zlib

from .settings import CsvError, require_within

MOST_BYTES = 200 * 10**6

_INVISIBLE = {0x200B: None, 0xFEFF: None, 0xA0: " ", 0x2009: " ", 0x202F: " "}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x2212: ord("-")}

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # its warning becomes our error


def clean(cell: str) -> str:
    """A cell without padding or invisible characters, with its accents composed."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).strip()


def narrow(cell: str) -> str:
    """A cell with full-width characters and the typographic minus as ASCII."""
    return cell if cell.isascii() else cell.translate(_FULL_WIDTH)


def folded(cell: str) -> str:
    """What two spellings of one word or name have in common."""
    return " ".join(narrow(clean(cell)).casefold().split())


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        data = file.read(MOST_BYTES + 1)
    if data.startswith(b"\x1f\x8b") and len(data) <= MOST_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise CsvError(f"the gzip file is cut off or damaged: {error}") from None
    require_within(len(data), MOST_BYTES, "bytes of text")
    return data


def _decode_as(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise CsvError(f"--encoding {encoding!r} cannot read the file: {error}") from None


def _decode(data: bytes, notes: list[str]) -> str:
    # Statistical detectors misread short files: see docs/measurements/command-line.md.
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text, encoding = found.unicode_markup or "", found.original_encoding or ""
    lossy = bool(text) and found.contains_replacement_characters
    binary = "\0" in text and text.rstrip("\0").count("\0") > text.count("\n") / 2  # not a stray
    if lossy or binary or not encoding.startswith(("utf", "cp1252")):
        raise CsvError(
            "cannot tell how the file is encoded: pass --encoding NAME, such as utf-16-le or "
            "shift-jis; if it is a workbook, an archive or other binary data, save it as CSV"
        )
    if encoding == "cp1252":
        notes.append("the file is not UTF-8, so it was read as Windows-1252 (see --encoding)")
    return text


def read_text(path: str | os.PathLike[str], encoding: str | None, notes: list[str]) -> str:
    """The text, with no NUL, of a plain or gzip file, or of standard input for "-"."""
    data = _read_bytes(path)
    text = _decode_as(data, encoding) if encoding else _decode(data, notes)
    return text.replace("\0", "").removeprefix("\ufeff").removesuffix("\x1a")
