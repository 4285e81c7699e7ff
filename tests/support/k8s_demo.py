"""k8s/demo, set up as docs/kubernetes.md describes."""

import shutil

import yaml

from support.control_plane import REPOSITORY
from support.kubelet import IMAGE

HOLDER = "veilseq-holder"
QUERIER = "veilseq-querier"
COHORT = REPOSITORY / "datasets/cohort"
RAY_JOBS = f"/apis/ray.io/v1/namespaces/{QUERIER}/rayjobs"
# The node cannot pull it, so a job with this image is scheduled and goes no further.
ABSENT_IMAGE = "registry.example.org/absent:1"


class Demo:
    """`veilseq` runs with the shipped role and nothing more."""

    def __init__(self, plane):
        self.plane = plane
        self.certificates = plane.folder / "certificates"
        self.data = self._provision(QUERIER, "veilseq-data")
        self._provision(HOLDER, "veilseq-store")
        shutil.copy(COHORT / "queries.fasta", self.data)
        shutil.copy(COHORT / "references.fasta", self._provision(HOLDER, "veilseq-data"))
        for name in ("holder", "querier"):
            made = plane.veilseq("", "certs", name, "-o", self.certificates)
            assert made.returncode == 0, made.stderr

        plane.kubectl("apply", "--validate=strict", "-k", REPOSITORY / "k8s/demo")
        self.create_secret(HOLDER, "veilseq-tls", "holder.crt", "holder.key", "querier.crt")
        self.create_secret(QUERIER, "veilseq-tls", "querier.crt", "querier.key", "holder.crt")
        self.kubeconfig = plane.log_in(QUERIER, "veilseq-submitter")

    def create_secret(self, namespace, name, *files):
        sources = [f"--from-file={self.certificates / file}" for file in files]
        self.plane.kubectl("create", "secret", "generic", name, "-n", namespace, *sources)

    def veilseq(self, *arguments, **options):
        return self.plane.veilseq(self.kubeconfig, *arguments, **options)

    def pods(self):
        selector = "labelSelector=app.kubernetes.io/managed-by=veilseq"
        return self.plane.items(f"/api/v1/namespaces/{QUERIER}/pods?{selector}")

    def _provision(self, namespace, claim):
        folder = self.plane.folder / "volumes" / f"{namespace}-{claim}"
        folder.mkdir(parents=True)
        spec = {
            "accessModes": ["ReadWriteMany"],
            "capacity": {"storage": "10Gi"},
            "claimRef": {"namespace": namespace, "name": claim},
            "hostPath": {"path": str(folder)},
        }
        volume = {"metadata": {"name": folder.name}, "spec": spec}
        self.plane.request("POST", "/api/v1/persistentvolumes", volume)
        return folder


def write_job(folder, kubernetes=None, **keys):
    """The demo's job file with some keys changed. None removes one."""
    job = yaml.safe_load((REPOSITORY / "k8s/demo/job.yaml").read_text()) | keys
    job["kubernetes"] |= {"image": IMAGE, **(kubernetes or {})}
    path = folder / "job.yaml"
    path.write_text(yaml.safe_dump({key: value for key, value in job.items() if value is not None}))
    return path
