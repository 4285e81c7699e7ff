import pytest

from support import s3
from support.ray_nodes import ray_nodes
from support.sites import QuerierSite


@pytest.fixture(scope="package")
def nodes():
    with ray_nodes(s3.ENVIRONMENT) as cluster:
        yield cluster


@pytest.fixture
def querier(tmp_path, nodes):
    with QuerierSite(tmp_path, nodes) as site:
        yield site
