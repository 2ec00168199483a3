"""A table in SQLite and in DuckDB, loaded in each of the ordinary ways."""

import datetime as dt
import functools
import sqlite3
import warnings
from contextlib import closing

import duckdb
import pandas as pd


@functools.cache
def _duckdb():
    connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'America/St_Johns'")  # which must change nothing
    return connection


def _select(connection, expressions, table="t"):
    return [
        [value for (value,) in connection.execute(f"SELECT {each} FROM {table}").fetchall()]
        for each in expressions
    ]


def _name(name):
    return '"' + str(name).replace('"', '""') + '"'


def sqlite_from_pandas(frame, expressions):
    with closing(sqlite3.connect(":memory:")) as connection:
        with warnings.catch_warnings(action="ignore"):
            frame.to_sql("t", connection, index=False)
        return _select(connection, expressions)


def sqlite_by_inserts(frame, expressions):
    """Columns with no declared type, in which every cell keeps its own."""

    def stored(cell):
        if pd.isna(cell):
            return None
        if isinstance(cell, dt.timedelta):
            return cell.total_seconds()
        return cell.isoformat() if isinstance(cell, dt.date | dt.time) else cell

    rows = zip(*(map(stored, cells.tolist()) for _, cells in frame.items()), strict=True)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(map(_name, frame))})")
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.shape[1])})", rows)
        return _select(connection, expressions)


def duckdb_from_pandas(frame, expressions):
    _duckdb().register("t", frame)
    return _select(_duckdb(), expressions)


def duckdb_with_nans(frame, expressions):
    """A stored table whose missing floats are NaN, as plain inserts leave them."""
    columns = [
        f"coalesce({_name(name)}, 'nan') AS {_name(name)}"
        if cells.dtype.kind == "f"
        else _name(name)
        for name, cells in frame.items()
    ]
    _duckdb().register("t", frame)
    _duckdb().execute(f"CREATE OR REPLACE TABLE stored AS SELECT {', '.join(columns)} FROM t")
    return _select(_duckdb(), expressions, "stored")


LOADERS = sqlite_from_pandas, sqlite_by_inserts, duckdb_from_pandas, duckdb_with_nans


def check(members, frame, loaders=LOADERS):
    """Each member's SQL gives what it predicts, however the table was loaded."""
    expressions = [member.to_sql() for member in members]
    wanted = [[None if pd.isna(y) else y for y in m.predict(frame).tolist()] for m in members]
    for load in loaders:
        for member, found, labels in zip(members, load(frame, expressions), wanted, strict=True):
            wrong = [
                (row, a, b) for row, (a, b) in enumerate(zip(found, labels, strict=True)) if a != b
            ]
            assert not wrong, f"{load.__name__}: {member}: {wrong[:3]}\n{frame.iloc[wrong[0][0]]}"
