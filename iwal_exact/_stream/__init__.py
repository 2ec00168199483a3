"""The stream learner: the paper's algorithm, its estimates and its checkpoint."""
