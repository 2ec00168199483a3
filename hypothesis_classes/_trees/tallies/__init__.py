"""The search over tallies, for grids of up to some hundreds of tests.

`tally` counts the rows at a node, `search` is the branch and bound, and `worker` holds their
memory. `reduce` and `depth_two` speed up a single deep solve, and `pairs` many gaps at depth 2.
"""
