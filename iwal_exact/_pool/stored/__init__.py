"""A pool in checkpoints, journals and pickles."""
