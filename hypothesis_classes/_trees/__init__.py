"""Optimal decision trees, by branch and bound.

Two searches give the same trees. `tallies` serves a coarse grid, after MurTree (Demirović et al.,
JMLR 2022) and DL8.5 (Aglin, Nijssen and Schaus, AAAI 2020). `sorted` serves a fine one, after
ConTree (Briţa, van der Linden and Demirović, AAAI 2025). `choice` picks between them.

Each answers a `workers.Query` with a loss and a first test, and `oracle` builds whole trees from
those answers, under the tie rule and the time limit. The `local` search proves nothing. It gives a
long solve a tree to beat, and the best tree at a time limit. Its losses are exact integers, and
only its greedy splits use floats.
"""

from .trees import Trees as Trees
