from itertools import combinations

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree

from csi.library.decision_tables import Decision
from csi.library.decisions import Decisions
from csi.library.grouping import gathered
from csi.library.reviewing import doubtful_links

GROUPS = [[0, 1, 2], [3, 4], [5], [6]]
LINKS = {(0, 1): 1e-9, (1, 2): 0.005, (0, 2): 0.008, (3, 4): 1e-4}  # within groups
LINKS |= {(2, 5): 0.3, (1, 5): 0.03, (2, 3): 1e-5, (4, 6): 5}


def shown(groups, links, decided=()):
    decisions = Decisions([Decision(str(a), str(b), decision, "", "") for a, b, decision in decided])
    songs = {number: decisions.song(str(number)) for members in groups for number in members}
    return [link[:3] for link in doubtful_links(groups, songs, links, 0.01, decisions)]


def test_the_most_doubtful_come_first():
    assert shown(GROUPS, LINKS) == [(2, 3, False), (1, 2, True), (1, 5, False), (3, 4, True), (0, 1, True)]


def test_what_people_have_settled_is_not_asked_again():
    assert shown(GROUPS, LINKS, [(0, 2, "same"), (2, 3, "different")]) == [(1, 5, False), (3, 4, True), (0, 1, True)]


@pytest.mark.parametrize("seed", range(5))
def test_a_group_is_held_by_its_strongest_links(seed):
    values = 10 ** np.random.default_rng(seed).uniform(-4, 2, (12, 12))
    links = {pair: values[pair] for pair in combinations(range(12), 2)}
    groups, strongest = gathered(range(12), links, 0.01), set()
    for members in groups:
        rows, columns = minimum_spanning_tree(np.triu(values[np.ix_(members, members)], 1)).nonzero()
        strongest |= {tuple(sorted([members[a], members[b]])) for a, b in zip(rows, columns, strict=True)}
    assert strongest == {(one, other) for one, other, grouped in shown(groups, links) if grouped} != set()
