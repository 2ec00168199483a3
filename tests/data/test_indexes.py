"""A Series whose index has the rows of X in another order is never read by position."""

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from hypothesis_classes import Grid, Trees
from iwal_exact import audit
from iwal_exact.approximate import ForcedRefit
from iwal_exact.experiments import Table

Y = pd.Series([0] * 10 + [1] * 10)
X = pd.DataFrame({"x": range(20)}).sample(frac=1, random_state=0)
H = Trees(Grid.from_data(X), [0, 1], depth=1)
STAND_IN = ForcedRefit(DecisionTreeClassifier(max_depth=1), [0, 1])
READERS = {
    "minimize": lambda y: H.minimize(X, y),
    "describe": lambda y: H.minimize(X, Y[X.index]).hypothesis.describe(X, y),
    "stand-in": lambda y: STAND_IN(X, y, None, None),
    "audit": lambda y: audit(STAND_IN, H, X, y, seed=0, outcome=False),
    "table": lambda y: Table(X, y),
}


@pytest.mark.parametrize("reader", READERS)
def test_labels_in_another_order_are_refused(reader):
    with pytest.raises(ValueError, match="holds the rows of X in another order"):
        READERS[reader](Y)
    READERS[reader](Y[X.index])
