import random

import pytest

from touchlog.lines.align import shared_runs


@pytest.mark.parametrize("kinds", [1, 2, 20, 5000])
def test_runs_are_equal_lines_in_order_and_hold_most_of_what_stayed(kinds):
    chance = random.Random(kinds)
    old = [f"line {chance.randrange(kinds)}" for _ in range(1000)]
    kept = [line for line in old if chance.random() > 0.02]
    new = [one for line in kept for one in ([line, "new"] if chance.random() < 0.05 else [line])]

    runs = shared_runs(old, new)

    i = j = 0
    for a, b, size in runs:
        assert a >= i
        assert b >= j
        assert old[a : a + size] == new[b : b + size] != []
        i, j = a + size, b + size
    assert sum(run.size for run in runs) > 0.8 * len(kept)
