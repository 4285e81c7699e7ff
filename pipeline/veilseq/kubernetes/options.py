"""The `kubernetes:` block of a job file."""

from veilseq_workers.models import Model


class KubernetesOptions(Model):
    image: str | None = None
