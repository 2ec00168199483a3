import datetime as dt
import uuid
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Stumps
from iwal_exact import ActiveLearner
from tests.streams import noisy_stream

GRID = noisy_stream(1)[0].grid


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job.iwal"


@pytest.mark.parametrize(
    "value",
    [
        "naïve\n\ud800",
        b"\x00",
        2**90,
        float("inf"),
        (1, ("a", None)),
        {"page": [1, 2]},
        uuid.UUID(int=5),
        Decimal("1.10"),
        Path("a/b.png"),
        dt.date(2020, 2, 29),
        dt.datetime(2020, 1, 1, 12, tzinfo=dt.UTC),
        dt.timedelta(days=-1, microseconds=3),
        np.datetime64("2020-01-01T00:00:00.000000001"),
        pd.Timestamp("2020-01-01T00:00:00.000000001"),
        pd.Timedelta(1),
        pd.Period("2020-03"),
        pd.Interval(0, 1.5),
        dt.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Oslo")),
        pd.Timestamp("2024-07-01T00:00:00.000000001", tz=ZoneInfo("Europe/Oslo")),
        pd.NA,
        pd.NaT,
    ],
)
def test_the_callers_values_come_back_with_their_types(path, value):
    learner = ActiveLearner(Stumps(GRID, [0, 1]))
    learner.ask([0, 0, 0], id=value)
    learner.save(path)
    loaded = ActiveLearner.load(path).pending_queries[0].id
    assert (type(loaded), repr(loaded)) == (type(value), repr(value))
