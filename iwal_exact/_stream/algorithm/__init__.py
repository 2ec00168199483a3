"""The paper's algorithm; start at `step`."""
