"""`submit`, `status`, `logs` and `cancel`, on jobs whose Pods never start."""

import json
import signal

import pytest

from support.control_plane import ControlPlane, eventually
from support.k8s_demo import ABSENT_IMAGE, HOLDER, QUERIER, RAY_JOBS, write_job

CONFIG_MAPS = f"/api/v1/namespaces/{QUERIER}/configmaps"


def idle_job(folder, **kubernetes):
    return write_job(folder, {"image": ABSENT_IMAGE, **kubernetes})


def submit(demo, job, *flags):
    done = demo.veilseq("submit", job, *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def assert_refused(done, *words):
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    for word in words:
        assert word in done.stderr


def wait_for_problem(demo, name, words):
    def reported():
        problems = json.loads(demo.veilseq("status", name, "--json").stdout)["problems"]
        return [problem for problem in problems if words in problem]

    return eventually(reported, words)[0]


def test_a_job_is_submitted_listed_and_cancelled_with_the_shipped_role(demo, tmp_path):
    job = idle_job(tmp_path)
    name = submit(demo, job)
    assert ABSENT_IMAGE in wait_for_problem(demo, name, "cannot pull the image")
    assert f"{name}: starting" in demo.veilseq("status").stdout
    assert "has no log" in demo.veilseq("logs", name).stderr

    assert demo.veilseq("cancel", job).returncode == 0
    eventually(
        lambda: not demo.plane.request("GET", f"{CONFIG_MAPS}/{name}"), "the ConfigMap to go"
    )
    assert_refused(demo.veilseq("status", name), f"has no job {name}")


def test_submitting_again_never_disturbs_a_job_that_is_under_way(demo, tmp_path):
    job = idle_job(tmp_path)
    name = submit(demo, job)
    uid = demo.plane.request("GET", f"{RAY_JOBS}/{name}")["metadata"]["uid"]
    assert submit(demo, job) == name
    assert_refused(demo.veilseq("submit", job, "--workers", 5), f"veilseq cancel {name}")
    assert [each["metadata"]["uid"] for each in demo.plane.items(RAY_JOBS)] == [uid]


def test_wait_explains_unschedulable_pods_and_gives_up_at_the_deadline(demo, tmp_path):
    job = idle_job(tmp_path, node_selector={"pool": "absent"}, start_seconds=20)
    done = demo.veilseq("submit", job, "--wait")
    assert done.returncode == 1
    assert "cannot be scheduled" in done.stderr and "node affinity/selector" in done.stderr
    assert "did not start within kubernetes.start_seconds" in done.stderr


def test_an_interrupt_leaves_the_job_running_and_a_cancel_ends_the_wait(demo, tmp_path):
    job = idle_job(tmp_path)
    with demo.veilseq("submit", job, "--wait", background=True) as first:
        assert any("warning" in line for line in first.stderr)
        first.send_signal(signal.SIGINT)
        assert "goes on" in first.stderr.read()
    with demo.veilseq("submit", job, "--wait", background=True) as second:
        assert "already under way" in second.stderr.readline()
        assert any("warning" in line for line in second.stderr)
        demo.veilseq("cancel", job)
        assert "was cancelled" in second.stderr.read()
    assert (first.returncode, second.returncode) == (130, 130)


def test_a_pod_that_cannot_be_created_is_explained(demo, tmp_path):
    name = submit(demo, idle_job(tmp_path, service_account="absent"))
    assert 'serviceaccount "absent" not found' in wait_for_problem(demo, name, "cannot be created")


def test_a_missing_secret_file_or_volume_is_named_before_anything_is_created(demo, tmp_path):
    job = idle_job(tmp_path)
    assert_refused(
        demo.veilseq("submit", job, "--volume", "absent"), "PersistentVolumeClaim absent"
    )
    done = demo.plane.veilseq(demo.plane.admin, "submit", job, "--tls-secret", "absent")
    assert_refused(done, "no Secret absent", "--from-file=querier.key")
    job.write_text(job.read_text().replace("querier.key", "other.key"))
    assert_refused(demo.veilseq("submit", job), "lacks other.key")
    assert not demo.plane.items(RAY_JOBS)


def test_a_namespace_without_the_role_is_refused(demo, tmp_path):
    done = demo.veilseq("submit", idle_job(tmp_path), "-n", HOLDER)
    assert_refused(done, "no permission", "veilseq-submitter")


def test_objects_that_veilseq_did_not_create_are_left_alone(demo, tmp_path):
    demo.plane.kubectl("create", "configmap", "theirs", "-n", QUERIER, "--from-literal=a=b")
    assert_refused(
        demo.veilseq("submit", idle_job(tmp_path), "--name", "theirs"), "leaves it alone"
    )
    assert demo.plane.request("GET", f"{CONFIG_MAPS}/theirs")["data"] == {"a": "b"}


@pytest.mark.parametrize("command", [["status"], ["submit"], ["cancel"]])
def test_a_cluster_without_kuberay_says_so(bare_cluster, tmp_path, command):
    job = [] if command == ["status"] else [idle_job(tmp_path)]
    assert_refused(bare_cluster.veilseq(bare_cluster.admin, *command, *job), "has no KubeRay")


def test_a_wrong_token_asks_to_log_in_again(bare_cluster):
    stranger = bare_cluster.kubeconfig("stranger", "expired")
    assert_refused(bare_cluster.veilseq(stranger, "status"), "log in again")


@pytest.fixture(scope="module")
def bare_cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("bare")) as plane:
        yield plane
