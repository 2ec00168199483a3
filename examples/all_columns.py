"""Public tables with all their columns rounded, on which linear learners compare alike."""

from tables import CONTINUOUS, CREDITS, load_table

from hypothesis_classes import Halfspaces
from iwal_exact.experiments import Table

TABLES = ("banknote", "occupancy", "htru2")
ROWS = 500


def all_columns(name: str, time_limit: float | None = None) -> tuple[Halfspaces, Table]:
    """Every halfspace on a table's standardised columns, and the table as they see it."""
    X, y = load_table(name)
    X = (X - X.mean()) / X.std()
    H = Halfspaces.from_data(X, sorted(set(y.tolist())), None, time_limit=time_limit)
    print(f"\n{name} ({(CREDITS | CONTINUOUS)[name]}): {len(X):,} rows, {X.shape[1]} columns")
    return H, Table(H.rounded(X), y)
