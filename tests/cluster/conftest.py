import pytest

from support.control_plane import ControlPlane, eventually
from support.k8s_demo import RAY_JOBS, Demo
from support.kubelet import Kubelet


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as plane:
        plane.install_ray_crds()
        plane.start_controllers()
        with Kubelet(plane) as kubelet:
            yield Demo(plane), kubelet


@pytest.fixture
def demo(cluster):
    demo, kubelet = cluster
    yield demo
    # pytest shows this only for a test that has failed.
    print(kubelet.report(), demo.plane.kubectl("get", "events", "--all-namespaces"))
    demo.plane.request("DELETE", RAY_JOBS)
    eventually(lambda: not demo.pods(), "the jobs' Pods to go")
