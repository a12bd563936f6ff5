"""`group` and `cluster` are served by redlet and, where .ci/run has started them, real."""

import os

import pytest
from support.topologies import RealCluster, RealReplicaSet, Served

import redlet


def real_port(variable):
    if variable not in os.environ:
        pytest.skip(f"needs real servers: set {variable}, as .ci/run does")
    return int(os.environ[variable])


@pytest.fixture(params=["redlet", "real"])
def group(request):
    is_real = request.param == "real"
    with (
        RealReplicaSet(real_port("REAL_REDIS_SENTINEL_PORT"))
        if is_real
        else Served(redlet.ReplicaSet()) as it
    ):
        yield it


@pytest.fixture(params=["redlet", "real"])
def cluster(request):
    is_real = request.param == "real"
    with RealCluster(real_port("REAL_REDIS_CLUSTER_PORT")) if is_real else Served(redlet.Cluster(3, 1)) as it:
        yield it
