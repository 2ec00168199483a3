"""Choosing among members that are few enough to list, and proving the choice pair by pair.

`standings` forecasts each member's cost and picks the *leader*. `asking` scores the rows, and bets
on the leader against each *rival*. `certificate` says what those bets prove.

The leader has the least cost on the labelled rows plus forecast cost on the rest. The forecast is
a weighted vote, corrected by any hints and by a regression on who gave each answer. It learns only
from labels that were drawn at random, so complaints about one model do not dethrone it. Without a
tolerance, labels go where the leader and its close rivals split, which finds a good model soonest.

Amounts are total costs over the pool, in the caller's units. The *allowance* is the tolerance as
such a total. A *group* is the members that give one answer on one row, as in `Votes`.
"""
