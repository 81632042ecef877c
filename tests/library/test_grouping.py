from csi.library.grouping import gathered


def test_a_medley_does_not_chain_two_works():
    links = {(a, b): 1e-9 for group in ([1, 2, 3], [4, 5, 6]) for a in group for b in group if a != b}
    links |= {(7, 1): 1e-6, (7, 2): 0.5, (7, 4): 1e-4, (8, 9): 0.02}
    assert gathered(range(1, 10), links, 0.01) == [[1, 2, 3, 7], [4, 5, 6], [8], [9]]
