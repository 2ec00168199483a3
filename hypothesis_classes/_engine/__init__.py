"""An oracle around any solver, which reuses past solutions and bounds to avoid solves."""
