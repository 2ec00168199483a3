"""Choosing among members that are few enough to list, and proving the choice pair by pair."""
