"""A caller's function ``solve(X, y, weights, forbid)``.

- `calls` checks such a function and its answers, for `SolverClass`, audits and stand-ins alike.
- `solver_class` is the class, `oracle` decides when to call the function, and `member` holds what
  it returned.
"""
