from itertools import combinations

import numpy as np
import pytest

from engine.core.maps import Points, map_panel


def drawn(coordinates, **options):
    labels = [f"point {number}" for number in range(len(coordinates))]
    return map_panel("Map", [Points("points", labels, coordinates, **options)])


def per_pixel(panel):
    axes = panel["layer"][0]["encoding"]
    spans = [np.ptp(axes[axis]["scale"]["domain"]) for axis in "xy"]
    return np.divide(spans, [panel["width"], panel["height"]])


@pytest.mark.parametrize("spread", [(1, 1, 1), (1e150, 1e148), (1e-150, 3e-150), (5,), (0, 0)])
def test_a_unit_is_as_long_on_both_axes(spread):
    across, up = per_pixel(drawn(np.random.default_rng(0).normal(size=(9, len(spread))) * spread))
    assert across / up == pytest.approx(1)


def test_labels_keep_clear_of_one_another():
    panel = drawn(np.random.default_rng(0).normal(size=(60, 2)))
    labels = panel["layer"][-1]["data"]["values"]
    places = np.array([(label["x"], label["y"]) for label in labels]) / per_pixel(panel)
    assert len(labels) > 40
    assert all((np.abs(one - other) > (40, 11)).any() for one, other in combinations(places, 2))


def test_arrows_bring_the_origin_into_view():
    panel = drawn(np.array([[50.0, 60], [52, 61]]), arrows=True)
    assert panel["layer"][0]["encoding"]["x"]["scale"]["domain"][0] < 0


def test_in_a_crowd_only_the_most_prominent_are_labelled():
    points = np.random.default_rng(0).normal(size=(5000, 2))
    labels = drawn(points, prominence=np.arange(5000.0))["layer"][-1]["data"]["values"]
    assert labels[0]["label"] == "point 4999"
    assert min(int(label["label"].split()[1]) for label in labels) >= 4970
