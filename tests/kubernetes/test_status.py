"""States that the cluster tests cannot bring about, since they need a real kubelet or bad luck."""

import pytest

from veilseq.kubernetes.following import DriverLog
from veilseq.kubernetes.status import job_status

METADATA = {"name": "job", "creationTimestamp": "2020-01-01T00:00:00Z"}
EXITED = "Job entrypoint command failed with exit code {}, last available logs:\n{}"


def ray_job(state, **status):
    return {"metadata": METADATA, "status": {"jobDeploymentStatus": state, **status}}


def pod(component, phase, **status):
    labels = {"app.kubernetes.io/component": component}
    metadata = {"name": component, "uid": component, "labels": labels}
    return {"metadata": metadata, "status": {"phase": phase, **status}}


@pytest.mark.parametrize(
    ("state", "status", "exit_status", "error"),
    [
        ("Failed", {"message": EXITED.format(4, "a\nerror: peer lost\n")}, 4, "peer lost"),
        ("Failed", {"message": EXITED.format(-9, "")}, 1, "exited with status -9"),
        ("Failed", {"message": "head died, exit code 3"}, 1, "head died"),
        ("ValidationFailed", {"message": "bad spec"}, 1, "bad spec"),
        ("Complete", {"jobStatus": "STOPPED"}, 1, "stopped"),
    ],
)
def test_only_the_driver_sets_the_exit_status(state, status, exit_status, error):
    found = job_status(ray_job(state, **status), [], [])
    assert (found.state, found.exit_status) == ("failed", exit_status)
    assert error in found.error


def test_a_job_that_no_operator_takes_says_so():
    (problem,) = job_status({"metadata": METADATA}, [], []).problems
    assert "no KubeRay operator" in problem


def test_a_failed_mount_is_a_problem_only_while_its_pod_waits():
    event = {
        "involvedObject": {"kind": "Pod", "uid": "head"},
        "reason": "FailedMount",
        "message": 'secret "tls" not found',
    }
    (problem,) = job_status(ray_job("Initializing"), [pod("head", "Pending")], [event]).problems
    assert 'secret "tls" not found' in problem
    assert not job_status(ray_job("Initializing"), [pod("head", "Running")], [event]).problems


def test_workers_that_run_out_of_memory_are_one_problem():
    containers = [{"state": {"terminated": {"reason": "OOMKilled"}}}]
    workers = [pod("worker", "Failed", containerStatuses=containers)] * 3
    (problem,) = job_status(ray_job("Running"), workers, []).problems
    assert "out of memory" in problem


def test_overlapping_reads_of_a_log_repeat_no_line():
    class Namespace:
        reads = iter(["T1 one\nT2 same\n", "T2 same\nT3 same\nT4 \n", ""])

        def log(self, pod, since_seconds):
            return next(self.reads)

    log, pods = DriverLog(Namespace()), [pod("submitter", "Running")]
    assert [log.new_lines(pods) for _ in range(3)] == [["one", "same"], ["same", ""], []]
