"""Checkpoints and journals, for any kind of learner."""

from .files import CheckpointError

__all__ = ["CheckpointError"]
