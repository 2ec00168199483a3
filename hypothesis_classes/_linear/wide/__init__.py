"""Halfspaces on any number of columns: branch and bound over small inseparable sets of points.

A point with a label is a *signed vector*: its levels and a constant, negated for the first label.
A rule gets it right if their product is positive. A *core* is a set of signed vectors with a
positive combination that is 0, so that every rule gets one of them wrong. Floats propose cores,
rules and branches; integers accept them.
"""
