"""What the solvers share.

- `engine` is an oracle around any solver, which reuses past solutions and bounds to avoid solves.
  `question` is what it asks, of a `sample` of rows. `witnesses` and `solution_pool` keep
  hypotheses, and `portfolio` runs two solvers in turn.
- The compiled searches keep their memory in a `kernel_state`, their rows in a `row_log`, and good
  members in `tree_witnesses`.
"""
