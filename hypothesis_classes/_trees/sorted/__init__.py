"""The search over sorted columns, for grids too fine to tally.

`records` has its terms and its memory, `stumps` solves the last level, and `search` is the branch
and bound. `worker` holds the sample and shares a search among threads.
"""
