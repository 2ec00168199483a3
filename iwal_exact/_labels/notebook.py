"""A table as a notebook shows it."""

from collections.abc import Sized
from typing import Any

ROWS_SHOWN = 10


def in_notebook(first_rows: Any, whole: Sized) -> str:
    """A DataFrame of the first rows of `whole` as HTML, in which the caller's text stays text."""
    # Jupyter looks for maths in the text itself, whose dollar signs a <code> element hides.
    table = first_rows.to_html(max_cols=16).replace("$", "<code>$</code>")
    more = f" The first {ROWS_SHOWN} are shown." * (len(whole) > ROWS_SHOWN)
    # The classes keep a notebook from typesetting text between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}<p>{whole!r}.{more}</p></div>'
