"""One module per claim, each with a `check` that measures it, tests it and draws it."""
