"""Confidence intervals, as functions of arrays."""
