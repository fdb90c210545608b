import pytest

from tests.support.cluster import PROBED, cluster


@pytest.fixture(scope="module", params=["local", "celery"])
def shared_cluster(request, tmp_path_factory):
    with cluster(request.param, tmp_path_factory.mktemp(request.param), **PROBED) as running:
        yield running


@pytest.fixture
def service(shared_cluster):
    """Either back end, with both workers up whatever the last test did."""
    shared_cluster.wait_until_ready()
    return shared_cluster
