from itertools import pairwise
from math import comb, factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.orders import gray_code, johnson_trotter, revolving_door, spread_ranks


def digits(objects):
    return " ".join("".join(str(element + 1) for element in each) for each in objects)


def test_gray_code_is_table_1_of_banks_and_olszewski():
    codes = [gray_code.unrank(rank) for rank in range(16)]
    assert codes == [0, 1, 3, 2, 6, 7, 5, 4, 12, 13, 15, 14, 10, 11, 9, 8]


def test_permutations_are_table_2_with_its_fifth_row_corrected():
    assert digits(johnson_trotter.unrank(rank, 4) for rank in range(24)) == (
        "1234 1243 1423 4123 4132 1432 1342 1324 3124 3142 3412 4312 "
        "4321 3421 3241 3214 2314 2341 2431 4231 4213 2413 2143 2134"
    )


def test_subsets_are_table_3():
    subsets = (revolving_door.unrank(rank, 5, 3) for rank in range(10))
    assert digits(subsets) == "123 134 234 124 145 245 345 135 235 125"


@given(st.integers(0, 2**500))
def test_gray_neighbours_differ_in_one_bit(rank):
    code = gray_code.unrank(rank)
    assert gray_code.rank(code) == rank
    assert (code ^ gray_code.unrank(rank + 1)).bit_count() == 1


@given(st.integers(0, comb(300, 60) - 2))
def test_revolving_door_neighbours_differ_by_one_swap(rank):
    subset = revolving_door.unrank(rank, 300, 60)
    assert revolving_door.rank(subset) == rank
    assert len(set(subset) - set(revolving_door.unrank(rank + 1, 300, 60))) == 1


@given(st.integers(0, factorial(40) - 2))
def test_permutation_neighbours_differ_by_one_adjacent_swap(rank):
    first, second = (johnson_trotter.unrank(each, 40) for each in (rank, rank + 1))
    assert johnson_trotter.rank(first) == rank
    left, right = np.flatnonzero(np.array(first) != second)
    assert right == left + 1


def test_ranks_past_the_end_are_refused():
    with pytest.raises(ValueError, match="outside 0 to 9"):
        revolving_door.unrank(10, 5, 3)
    with pytest.raises(ValueError, match="outside 0 to 23"):
        johnson_trotter.unrank(24, 4)


def test_spread_ranks_leave_no_variable_frozen():
    ranks = spread_ranks(2**100, 128, np.random.default_rng(0))
    assert all(first < second for first, second in pairwise(ranks))
    shares = np.mean(
        [[gray_code.unrank(r) >> bit & 1 for bit in range(100)] for r in ranks], axis=0
    )
    assert 0.3 < shares.min() < shares.max() < 0.7
