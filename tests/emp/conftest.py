"""These tests need native/emp/ built, and its build folder on PATH. See docs/emp.md."""

import shutil

import pytest


def _program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@pytest.fixture(scope="session")
def example():
    return _program("veilseq-emp-example")


@pytest.fixture(scope="session")
def peer():
    return _program("veilseq-emp-peer")
