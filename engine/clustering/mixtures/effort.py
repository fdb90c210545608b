"""How long fitting takes, and how many starts that leaves room for."""

from collections.abc import Sequence

from engine.clustering.mixtures.layout import TILE
from engine.clustering.mixtures.models import is_affine, is_diagonal

RESTART_ROUNDS = 3
LEADERS = 4  # candidates of least BIC, which get more restarts than the others
FULL_RESTARTS = 4  # of each leader on all rows, after a search on a subsample
REFINING_ITERATIONS = 60
RATIO_STARTS = 10  # for each hypothesis of a test, in the data and in every replicate

_START_ITERATIONS, _START_OVERHEAD = 25, 1.5e-4
_BUDGET, _FEWEST_STARTS, _MOST_STARTS = 2.0, 10, 100
_SEARCH_ROWS = 5000


def normal_seconds(model: str, clusters: int, rows: float, columns: int) -> float:
    """Of one iteration."""
    products = 0 if is_diagonal(model) else columns * (columns + 4)
    turning = 0 if is_diagonal(model) else columns**3 * (0.3 if is_affine(model) else 2)
    each_row = 1 + 0.1 * columns + 0.03 * products
    return 1e-9 * clusters * ((rows + TILE) * each_row + turning)


def class_seconds(clusters: int, rows: float, items: int, levels: int) -> float:
    """Of one iteration."""
    return 1e-9 * clusters * (TILE + rows * (1 + 0.8 * items) + 10 * levels)


def start_seconds(iteration: float) -> float:
    return _START_OVERHEAD + _START_ITERATIONS * iteration


def search_rows(rows: int, clusters: int, columns: int) -> int:
    """How many rows the starts are run on."""
    enough = max(_SEARCH_ROWS, 10 * clusters * (columns + 4))
    return rows if rows <= 2 * enough else enough


def default_starts(iterations: Sequence[float]) -> int:
    """From each candidate's seconds for an iteration on the rows of the search."""
    return max(_FEWEST_STARTS, min(int(_BUDGET / _search_seconds(iterations)), _MOST_STARTS))


def creep(cases: int, columns: int) -> float:
    """EM's iterations over their usual number. Few cases in many columns part at once."""
    return 0.4 * (1 + cases / max(columns, 1)) ** 0.2


def fitting_seconds(iterations: Sequence[float], starts: int, thinning: float) -> float:
    """`thinning` is the number of rows for each one that the search sees."""
    leaders = sum(sorted(iterations)[-LEADERS:]) * FULL_RESTARTS * _START_ITERATIONS
    refining = sum(iterations) * REFINING_ITERATIONS + leaders * (thinning > 1)
    return starts * _search_seconds(iterations) + thinning * refining


def ratio_seconds(null: float, alternative: float, starts: int) -> float:
    """Of one likelihood ratio, from the seconds of an iteration under each hypothesis."""
    return 1e-3 + (starts + 2) * start_seconds(1.5 * (null + alternative))


def _search_seconds(iterations: Sequence[float]) -> float:
    """For each fresh start: every candidate restarts once, and the leaders once a round."""
    each = sorted(map(start_seconds, iterations))
    leading = sum(each) * min(LEADERS / len(each), 1)
    return 2 * sum(each) + (RESTART_ROUNDS - 1) * leading
