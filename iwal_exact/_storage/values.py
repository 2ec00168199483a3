"""The caller's values in a checkpoint."""

from hypothesis_classes._data import UnstorableError, ValueCodec

__all__ = ["Codec", "UnstorableError"]


class Codec(ValueCodec):
    """Writes and reads the values of a checkpoint or a journal."""

    refusal = (
        "a checkpoint cannot hold {}; use text, numbers or dates in rows, column names and ids, "
        "or pickle the learner"
    )
