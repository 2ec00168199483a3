"""From a ledger to the arrays that an interval is made of."""
