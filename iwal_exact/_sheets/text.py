"""From a file's bytes to its text, and from a cell's text to its plain form."""

import contextlib
import gzip
import io
import os
import sys
import unicodedata
import zlib

import chardet

from .settings import CsvError, CsvSettings, require_within

MOST_BYTES = 200 * 10**6

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_INVISIBLE = {0x200B: None, 0xFEFF: None, 0xA0: " ", 0x2009: " ", 0x202F: " "}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x2212: ord("-")}


def clean(cell: str) -> str:
    """A cell without padding or invisible characters, with its accents composed."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).strip()


def narrow(cell: str) -> str:
    """A cell with full-width characters and the typographic minus as ASCII."""
    return cell if cell.isascii() else cell.translate(_FULL_WIDTH)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of a plain or gzip file, or of standard input for "-"."""
    with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        data = file.read(MOST_BYTES + 1)
    if data.startswith(b"\x1f\x8b") and len(data) <= MOST_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise CsvError(f"the gzip file is cut off or damaged: {error}") from None
    require_within(len(data), MOST_BYTES, "bytes of text")
    return data


def decoded(data: bytes, settings: CsvSettings, notes: list[str]) -> str:
    """A file's text, with no NUL."""
    encoding, option = settings.encoding, settings.option("encoding")
    try:
        name = (
            encoding
            or chardet.detect(data, max_bytes=MOST_BYTES, include_encodings=_ENCODINGS)["encoding"]
        )
        if name is None:
            raise CsvError(
                "the file looks like an old or locked workbook, or other binary data: save it as "
                f".xlsx or as CSV, or if it is text, name its encoding with {option}"
            )
        text = data.decode(name)
    except (LookupError, UnicodeError) as error:
        raise CsvError(
            f"cannot decode the file ({error}): name its encoding with {option}"
        ) from None
    if not encoding and name == "Windows-1252" and not text.isascii():
        notes.append(f"the file is not UTF-8, so it was read as Windows-1252 (see {option})")
    return text.replace("\0", "").removeprefix("\ufeff").removesuffix("\x1a")
