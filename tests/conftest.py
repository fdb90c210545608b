import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.support.servers import serve

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """The service with its local pool, shared by the tests that do not disturb it."""
    with serve(tmp_path_factory.mktemp("service")) as api:
        yield api
