"""Learning from a whole unlabelled table, in batches. This goes beyond the paper.

A pool is a fixed `table`, and a `ledger` of what was drawn and what came back. One round is:

1. **Guide** (`_guides`). It gives each row a probability q for each label, out of fold on the
   labelled rows. While no expert beats the label frequencies, rows are drawn uniformly.
2. **Tally** (`fit`). An unlabelled row counts as q, and a labelled one as ``q + wᵃ·(label − q)``,
   rounded to integers. The *working weight* w is the reciprocal of the row's chance of having been
   drawn. The power a falls from 1, the doubly robust estimate of Zrnic and Candès (2024), to ¼ as
   the guide earns trust. These weights are biased, so `estimates` has others.
3. **Minimise.** The minimiser is exact on that tally. So is each row's gap, except that a costly
   class takes its gaps from a subclass. A fully labelled pool gives the true minimiser.
4. **Score** (`aims`). For learning, a tenth of the draws go anywhere, and nearly a fifth from 160
   labels on. Half of the rest go where the guide is least sure, and half where it is unsure and
   the gap is small. Under costs, half of those ignore the costs, which finds the rare labels.
5. **Draw** (`draws`) at random in proportion to the scores, and record their chances.
"""

from .learner import PoolLearner as PoolLearner
from .people.batch import PoolBatch as PoolBatch
