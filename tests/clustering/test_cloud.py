import numpy as np
import pyarrow as pa
import pytest

from engine.clustering.charts import cloud_chart
from engine.clustering.inputs import CloudMethod
from engine.clustering.seeding import spread_rows
from engine.core.dataset import Dataset
from engine.core.errors import InputError

X, Y = np.random.default_rng(0).normal(size=(2, 40))


class Plain(CloudMethod):
    def cost(self, profile): ...
    def check(self, data): ...
    def run(self, inputs, seed, runner): ...


def cloud_of(columns, params=None, standardize=False, **options):
    data = Dataset.of(pa.table(columns))
    method = Plain(**params or {}).resolved(data.profile)
    return method.cloud(data, standardize=standardize, **options)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
@pytest.mark.parametrize("standardize", [False, True])
def test_points_do_not_depend_on_units(scale, offset, standardize):
    plain = cloud_of({"x": X, "y": 3 * Y}, standardize=standardize)
    moved = cloud_of({"x": X * scale + offset, "y": 3 * Y * scale}, standardize=standardize)
    assert moved.points == pytest.approx(plain.points, abs=1e-6)
    assert plain.points.std(axis=0).max() == pytest.approx(1)


def test_the_default_leaves_out_and_names_constants_and_identifiers():
    columns = {"n": np.arange(40) + 1, "user_id": np.arange(40) ** 2, "one": np.ones(40), "x": X}
    cloud = cloud_of(columns)
    assert cloud.units.columns == ["x"]
    constant, identifier = cloud.notices
    assert "'one'" in constant.detail
    assert "'n', 'user_id'" in identifier.detail
    assert cloud_of(columns, {"columns": ["n", "x"]}).units.columns == ["n", "x"]


def test_a_collinear_column_is_named_with_its_parts():
    with pytest.raises(InputError, match=r"'sum' is a linear function of 'x', 'y';"):
        cloud_of({"x": X, "z": X**2, "y": Y, "sum": X + 1e3 * Y + 5}, full_rank=True)


def test_more_clusters_than_distinct_rows_are_refused():
    with pytest.raises(InputError, match="Only 2 rows differ"):
        cloud_of({"x": [0.0] * 500 + [1.0]}, clusters=3)


def test_seeds_cover_far_groups_and_follow_weights():
    points = np.repeat([[0.0], [10], [20], [1e3]], 10, axis=0) + X[:, None] / 100
    weights = np.repeat([1, 1, 1, 1e-12], 10)
    for seed in range(20):
        rows = spread_rows(points, weights, 3, np.random.default_rng(seed))
        assert sorted(rows // 10) == [0, 1, 2]


def test_thinning_keeps_a_small_cluster():
    points = np.random.default_rng(1).normal(size=(3, 9000))
    cluster = np.where(np.arange(9000) == 77, 2, 1)
    chart = cloud_chart(cloud_of(dict(zip("abc", points, strict=True))), cluster)
    drawn = chart["layer"][0]["data"]["values"]
    assert len(drawn) < 2100
    assert [mark["row"] for mark in drawn if mark["cluster"] == "2"] == [78]
