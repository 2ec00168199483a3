"""The bound of docs/reference/proofs.md, member by member and draw by draw."""

import math


def lead(cost, rule, member, row, label):
    """By how much a member beats a rule on a row. Without a label, the most that it can."""
    possible = range(len(cost)) if label is None else [label]
    return max(cost[y][rule[row]] - cost[y][member[row]] for y in possible)


def bet(member, rounds, labels, cost):
    """A member's sum of the bets' values, and each round's Σ(1/T).

    A round is its rule, scores, ``baseline(row, label)``, the rows entered before, and its draws.
    """
    total, rates = 0.0, []
    for rule, scores, baseline, entered, drawn in rounds:
        known, rate = set(entered), 0.0
        for row in drawn:
            left = sum(score for at, score in enumerate(scores) if at not in known)
            leads = {at: lead(cost, rule, member, at, labels.get(at)) for at in (*known, row)}
            guess = sum(
                leads[at] if at in known else baseline(at, member[at]) for at in range(len(scores))
            )
            surprise = leads[row] - baseline(row, member[row])
            total += guess / left - math.log(1 - surprise / scores[row])
            rate += 1 / left
            known.add(row)
        rates.append(rate)
    return total, rates


def reach(cost, rule, member, labels):
    """The most by which a rule can trail a member."""
    return sum(lead(cost, rule, member, row, labels.get(row)) for row in range(len(rule)))
