"""The `Guided` rule at work: the paper's step on a guide's tally, and a bet about new rows.

The stream goes in *epochs*. All that decides P is fixed before an epoch's first row, so within it
P is a function of x, and a block of rows is decided at once. From the bottom up:

- `choices` says what the columns of a table of rows × predictions are.
- `fit` is what follows from the rows and labels so far: the guide, and the tally.
- `proof` is what the bets so far prove, and `order` tests its assumptions.
- `plans` has an epoch that learns, and `betting` one that bets, by the guide's `forecast`.
- `judge` keeps what is to be proven.
- `steering` extends it to decide the next rows.
"""
