"""The commands of a labelling job. Each opens a journalled `PoolLearner`, and makes a few calls."""
