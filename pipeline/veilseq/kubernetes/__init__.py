"""Runs jobs on Kubernetes, through KubeRay."""
