"""Print a job's hypothesis, labels or predictions in UTF-8, for another program.

  sql          one expression whose value is the predicted label
  json         the hypothesis, for Hypothesis.from_json
  labels       CSV with the columns id and label
  predictions  CSV with the columns id and prediction, for every row

Ids keep their leading zeros. Only text that could run as a formula gets an apostrophe.

The SQL is written for the job's own file: with its headers, each spelling of a category there,
and its words for a missing cell. So it gives the job's predictions after sqlite3's .import,
pandas' read_csv and to_sql, DuckDB's read_csv, or PostgreSQL's COPY into columns of the cells'
types (with NULL 'NA' if the file has that word among numbers). It is first run on the file's
cells in SQLite, and refused by the column's name if a prediction differs, as with $1.50, 1,5,
13/01/2024, or the codes 007 and 7 in one column. So are categories that DuckDB would respell,
such as 9:30, letters in a guessed code page, and a header that is blank, padded or repeated.
"""

import re
import sqlite3
from argparse import Namespace
from contextlib import closing
from io import StringIO
from typing import TYPE_CHECKING, Any

from hypothesis_classes._driver import TRUTH_WORDS, Cell, SqlTable, namesakes
from hypothesis_classes._support import Fields

from ..._sheets import csv_text
from ..._support.kinds import class_name
from ..options import Option
from ..output import note, print_data
from .opened import JOB, OpenJob, open_job

if TYPE_CHECKING:
    import pandas as pd

# Text that DuckDB's read_csv loads as a time, a date or a number, and then prints in another way.
_RETYPED_BY_DUCKDB = re.compile(
    r"\s*(\d+:\d\d.*|\d+([-/. ])\d\d?\2\d+([ T].*)?|0[xb][\da-f]+)", re.I
)
_PRINTED_AS_WRITTEN = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?|\d\d:\d\d:\d\d")

_FORMS = "sql", "json", "labels", "predictions"
OPTIONS = [JOB, Option("--as", "see above", dest="form", required=True, choices=_FORMS)]


def _refusal(name: str, problem: str) -> ValueError:
    return ValueError(
        f"the rule reads column {name!r}, {problem}, so SQL would not give the job's predictions: "
        "correct the table, or export --as predictions or --as json"
    )


def _merged_by_duckdb(spellings: Fields) -> bool:
    """Whether DuckDB would load a column of categories as a type that loses their spelling."""
    words = [text for text in spellings if text]
    if all(map(_RETYPED_BY_DUCKDB.fullmatch, words)):
        return not all(map(_PRINTED_AS_WRITTEN.fullmatch, words))
    truths = [TRUTH_WORDS.get(text.lower()) for text in words]
    return None not in truths and len(set(truths)) < len(set(map(spellings.get, words)))


def _sql(job: OpenJob) -> str:
    """The rule as SQL for the job's own file, with its headers and its spellings."""
    import pandas as pd

    text = job.source.text(job.path, padded=True)
    X = job.X
    names: Any = job.pool.H._layout.names
    typed: dict[str, pd.Series] = {}  # by header, the columns that the rule reads
    written: dict[str, list[str]] = {}  # and their cells in the file

    def cell_at(position: int) -> Cell:
        name = names[position]
        found = text.matching(name)[0]
        header = text.header[found][0]
        headers = [other.strip() for other, _ in text.header.values()]
        if not header or len(namesakes(header, headers)) != 1:
            raise _refusal(name, "whose header is blank, padded or repeated")
        column = typed[header] = X[name]
        written[header] = list(map(str, text.cells(found)))
        values = column.astype(object).where(column.notna(), None)
        spellings = dict(zip(written[header], values, strict=True))
        if column.dtype.kind == "O" and _merged_by_duckdb(spellings):
            raise _refusal(name, "whose categories DuckDB would load as times, numbers or Booleans")
        if text.guessed_code_page and not "".join([header, *spellings]).isascii():
            raise _refusal(name, "whose letters are not in UTF-8, as a database expects")
        return Cell(header, spellings)

    table = SqlTable(cell_at)
    expression = table.expression(job.pool.hypothesis._sql(table))
    if written:
        predictions = pd.Series(job.pool.predict(X), dtype=object)
        _verify(expression, pd.DataFrame(typed), pd.DataFrame(written), predictions)
    return expression


def _verify(
    expression: str, typed: "pd.DataFrame", written: "pd.DataFrame", predictions: "pd.Series"
) -> None:
    """Run the expression on the file's cells, as text and as pandas types them, or refuse it."""
    import pandas as pd

    def wrong_rows(table: pd.DataFrame) -> Any:
        with closing(sqlite3.connect(":memory:")) as database:
            try:
                table.to_sql("file", database, index=False)
            except (OverflowError, ValueError):  # an integer of over 63 bits
                return table.index
            rows = database.execute(f"SELECT {expression} FROM file")
            labels = pd.Series([label for (label,) in rows], dtype=object)
        return labels.index[labels.ne(predictions) & (labels.notna() | predictions.notna())]

    by_pandas = pd.read_csv(StringIO(written.to_csv()), index_col=0, low_memory=False)
    for loader, loaded in ("sqlite3's .import", written), ("pandas", by_pandas):
        if wrong_rows(loaded).empty:
            continue
        # Put in the loaded columns one by one, to find the first that changes a label.
        for header in loaded:
            typed[header] = loaded[header]
            for row in wrong_rows(typed):
                cell = written[header][row]
                raise _refusal(str(header), f"whose cell {cell!r} is another value after {loader}")


def _exported(job: OpenJob, form: str) -> str:
    import pandas as pd

    pool = job.pool
    if form == "labels":
        return csv_text(pool.labels.rename_axis("id").reset_index())
    if not job.has_rule:
        raise ValueError("the job has no labels yet, so it has no rule")
    if pool.tolerance is not None and not pool.certified:
        note(
            f"the rule is not certified yet: it is proven within {pool.proven_tolerance:.3g} of "
            f"the best of {class_name(pool.H)}, against the labels given"
        )
    if form == "predictions":
        ids = job.desk.table.ids.matcher.values
        return csv_text(pd.DataFrame({"id": ids, "prediction": pool.predict(job.X)}))
    note(*job.text.notes)  # the rule expects cells as they were read
    return (_sql(job) if form == "sql" else pool.hypothesis.to_json()) + "\n"


def execute(args: Namespace) -> None:
    """Run the command."""
    print_data(_exported(open_job(args.job), args.form))
